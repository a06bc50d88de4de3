#include "cuda/kernels.h"

#include "cuda/launchers.h"

namespace proa::core::cuda {
namespace {

class GpuKernel final : public Kernel {
 public:
  GpuKernel(Affinity affinity, Launcher launcher, std::optional<size_t> host_operand)
      : affinity_(affinity), launcher_(std::move(launcher)), host_operand_(host_operand) {}

  void Run(const Call& call) const override {
    for (const auto operands : {call.inputs, call.outputs}) {
      for (const View& operand : operands) Int(operand.size());
    }
    launcher_(call, static_cast<Stream&>(*call.queue));
  }
  Affinity affinity() const override { return affinity_; }
  bool ReadsOnHost(size_t operand) const override { return operand == host_operand_; }

 private:
  Affinity affinity_;
  Launcher launcher_;
  std::optional<size_t> host_operand_;
};

struct Entry {
  const char* op;
  const char* name;
  const char* layout;
  Maker* make;
  /// Whether it can round its operands for the tensor cores.
  bool rounds = false;
};

constexpr const char* kImage = "channels-last";
constexpr const char* kPlain = "row-major";

constexpr auto kEntries = std::to_array<Entry>({
    {"AdaptivePool", "adaptive-pool", kImage, MakeAdaptivePool},
    {"ArgExtreme", "arg-extreme", kPlain, MakeArgExtreme},
    {"Attention", "attention", kPlain, MakeAttention},
    {"Chain", "chain", kPlain, MakeChain},
    {"Concat", "concat", kPlain, MakeConcat},
    {"Conv", "depthwise", kImage, MakeDepthwise},
    {"Conv", "conv", kImage, MakeConv, true},
    {"ConvTranspose", "conv-transpose", kImage, MakeConvTranspose, true},
    {"DecodePixels", "decode-pixels", kImage, MakeDecodePixels},
    {"Expand", "expand", kPlain, MakeExpand},
    {"Gather", "gather", kPlain, MakeGather},
    {"LayerNorm", "layer-norm", kPlain, MakeLayerNorm},
    {"Linear", "linear", kImage, MakeLinear, true},
    {"MatMul", "matmul", kPlain, MakeMatMul, true},
    {"Moments", "moments", kImage, MakeMoments},
    {"Pad", "pad", kPlain, MakePad},
    {"Peak", "peak", kPlain, MakePeak, true},
    {"Pool", "pool", kImage, MakePool},
    {"Recurrent", "recurrent", kPlain, MakeRecurrent},
    {"Reduce", "reduce", kPlain, MakeReduce},
    {"Resize", "resize", kImage, MakeResize},
    {"SequencePool", "sequence-pool", kPlain, MakeSequencePool},
    {"Slice", "slice", kPlain, MakeSlice},
    {"Softmax", "softmax", kPlain, MakeSoftmax},
    {"SpreadTaps", "spread-taps", kImage, MakeSpreadTaps},
    {"Transpose", "transpose", kPlain, MakeTranspose},
});

}  // namespace

std::unique_ptr<Kernel> KernelOf(Affinity affinity, Launcher launcher,
                                 std::optional<size_t> host_operand) {
  return std::make_unique<GpuKernel>(affinity, std::move(launcher), host_operand);
}

void RegisterKernels(KernelRegistry& registry, const Gpu* gpu) {
  for (const Entry& entry : kEntries) {
    for (const auto& [math, precision] :
         {std::pair(Math::kFp16, "fp16"), std::pair(Math::kTf32, "tf32"),
          std::pair(Math::kFp32, "fp32")}) {
      if (math != Math::kFp32 && !entry.rounds) continue;
      registry.Add({{entry.op, entry.name, "cuda", precision, entry.layout},
                    [make = entry.make, target = Target{gpu, math}](const Node& node) {
                      return make(node, target);
                    }});
    }
  }
}

}  // namespace proa::core::cuda
