#include "cpu/kernels.h"

#include <array>

#include "cpu/pipeline/pipeline.h"

namespace proa::core::cpu {
namespace {

struct Entry {
  const char* op;
  const char* name;
  const char* layout;
  std::unique_ptr<Kernel> (*make)(const Node&, Isa);
};

constexpr const char* kImage = "channels-last";
constexpr const char* kPlain = "row-major";

/// An operator's kernels are tried in this order.
constexpr auto kEntries = std::to_array<Entry>({
    {"AdaptivePool", "adaptive-pool", kImage, MakeAdaptivePool},
    {"Attention", "attention", kPlain, MakeAttention},
    {"Chain", "image-chain", kImage, MakeImageChain},
    {"Chain", "chain", kPlain, MakeChain},
    {"Concat", "concat", kImage, MakeConcat},
    {"Conv", "depthwise", kImage, MakeDepthwise},
    {"Conv", "winograd", kImage, MakeWinograd},
    {"Conv", "conv", kImage, MakeConv},
    {"ConvTranspose", "conv-transpose", kImage, MakeConvTranspose},
    {"DecodePixels", "decode-pixels", kImage, MakeDecodePixels},
    {"GridSample", "grid-sample", kImage, MakeGridSample},
    {"Interpolate", "interpolate", kPlain, MakeInterpolate},
    {"LayerNorm", "layer-norm", kPlain, MakeLayerNorm},
    {"Linear", "linear", kImage, MakeLinear},
    {"MatMul", "matmul", kPlain, MakeMatMul},
    {"Moments", "moments", kImage, MakeMoments},
    {"Peak", "peak", kPlain, MakePeak},
    {"Pool", "pool", kImage, MakePool},
    {"Recurrent", "recurrent", kPlain, MakeRecurrent},
    {"Reduce", "reduce", kPlain, MakeReduce},
    {"Resize", "resize", kImage, MakeResize},
    {"RoiAlign", "roi-align", kImage, MakeRoiAlign},
    {"SequencePool", "sequence-pool", kPlain, MakeSequencePool},
    {"Slice", "slice", kImage, MakeSlice},
    {"Softmax", "softmax", kPlain, MakeSoftmax},
    {"SparseMatMul", "sparse-matmul", kPlain, MakeSparseMatMul},
    {"Transpose", "interleave", kPlain, MakeInterleave},
    {"Transpose", "shuffle", kPlain, MakeShuffle},
});

}  // namespace

void RegisterKernels(KernelRegistry& registry, Isa isa) {
  for (const Entry& entry : kEntries) {
    registry.Add({{entry.op, entry.name, "cpu", "fp32", entry.layout},
                  [make = entry.make, isa](const Node& node) { return make(node, isa); }});
  }
}

Lowering Lower(Graph& graph, Isa isa) {
  KernelRegistry registry;
  RegisterKernels(registry, isa);
  return FormPipelines(ChooseKernels(graph, registry));
}

}  // namespace proa::core::cpu
