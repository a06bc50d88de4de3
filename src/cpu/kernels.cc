#include "cpu/kernels.h"

#include <array>
#include <variant>

#include "cpu/image_kernel.h"
#include "cpu/pipeline/pipeline.h"
#include "ops/elementwise.h"
#include "ops/size_arithmetic.h"

namespace proa::core::cpu {
namespace {

using Factory = std::unique_ptr<Kernel> (*)(const Node&, Isa);
using ProductFactory = std::unique_ptr<Kernel> (*)(const Node&, Isa, Precision);

struct Entry {
  const char* op;
  const char* name;
  const char* layout;
  std::variant<Factory, ProductFactory> make;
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
    {"Conv", "wide-winograd", kImage, MakeWideWinograd},
    {"Conv", "conv", kImage, MakeConv},
    {"ConvTranspose", "conv-transpose", kImage, MakeConvTranspose},
    {"DecodePixels", "decode-pixels", kImage, MakeDecodePixels},
    {"Dequantize", "image-dequantize", kImage, MakeByteImageMap},
    {"Dequantize", "dequantize", kPlain, MakeByteMap},
    {"GridSample", "grid-sample", kImage, MakeGridSample},
    {"IntegerLayer", "depthwise-int8", kImage, MakeIntegerDepthwise},
    {"IntegerLayer", "layer-int8", kImage, MakeIntegerLayer},
    {"Interpolate", "interpolate", kPlain, MakeInterpolate},
    {"LayerNorm", "layer-norm", kPlain, MakeLayerNorm},
    {"Linear", "linear", kImage, MakeLinear},
    {"MatMul", "matmul", kPlain, MakeMatMul},
    {"Moments", "moments", kImage, MakeMoments},
    {"Peak", "peak", kPlain, MakePeak},
    {"Pool", "pool", kImage, MakePool},
    {"Quantize", "image-quantize", kImage, MakeByteImageMap},
    {"Quantize", "quantize", kPlain, MakeByteMap},
    {"Recurrent", "recurrent", kPlain, MakeRecurrent},
    {"Reduce", "reduce", kPlain, MakeReduce},
    {"Resize", "resize", kImage, MakeResize},
    {"RoiAlign", "roi-align", kImage, MakeRoiAlign},
    {"SequencePool", "sequence-pool", kPlain, MakeSequencePool},
    {"Slice", "slice", kImage, MakeSlice},
    {"Softmax", "softmax", kPlain, MakeSoftmax},
    {"SparseMatMul", "sparse-matmul", kPlain, MakeSparseMatMul},
    {"SpreadTaps", "spread-taps", kImage, MakeSpreadTaps},
    {"Transpose", "interleave", kPlain, MakeInterleave},
    {"Transpose", "shuffle", kPlain, MakeShuffle},
});

std::unique_ptr<Kernel> Make(const Entry& entry, const Node& node, Isa isa, Precision precision) {
  const Factory* plain = std::get_if<Factory>(&entry.make);
  std::unique_ptr<Kernel> kernel = plain != nullptr
                                       ? (*plain)(node, isa)
                                       : std::get<ProductFactory>(entry.make)(node, isa, precision);
  // A saved engine can give any node more operands than its operator reads.
  const bool is_image = dynamic_cast<const ImageKernel*>(kernel.get()) != nullptr;
  if (is_image && node.inputs.size() > Images::kMaxInputs) return nullptr;
  return kernel;
}

/// Whether a product stands for one of integers, and so must be exact.
bool GivesIntegers(Value value, int most_moves = 4) {
  return std::ranges::any_of(value.users(), [&](const Node* user) {
    if (const auto* cast = user->op.As<Cast>()) return !IsFloat(cast->to);
    return most_moves > 0 && OnlyMoves(user->op) && GivesIntegers(user->outputs[0], most_moves - 1);
  });
}

}  // namespace

void RegisterKernels(KernelRegistry& registry, Isa isa, Precision precision) {
  // Each of these declines a node unless it beats all those in FP32.
  for (const Entry& entry : kEntries) {
    if (!std::holds_alternative<ProductFactory>(entry.make) || precision != Precision::kInt16)
      continue;
    registry.Add(
        {{entry.op, Format("{}{}", entry.name, kInt16Suffix), "cpu", "int16", entry.layout},
         [&entry, isa](const Node& node) {
           const Value y = node.outputs[0];
           return IsFloat(y.dtype()) && GivesIntegers(y)
                      ? nullptr
                      : Make(entry, node, isa, Precision::kInt16);
         }});
  }
  for (const Entry& entry : kEntries) {
    registry.Add(
        {{entry.op, entry.name, "cpu", "fp32", entry.layout},
         [&entry, isa](const Node& node) { return Make(entry, node, isa, Precision::kFp32); }});
  }
}

Lowering Lower(Graph& graph, Isa isa) {
  KernelRegistry registry;
  RegisterKernels(registry, isa);
  return FormPipelines(ChooseKernels(graph, registry));
}

}  // namespace proa::core::cpu
