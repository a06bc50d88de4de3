#include "cpu/depthwise.h"

#include <algorithm>

#include "cpu/gemm.h"
#include "cpu/image_kernel.h"
#include "cpu/kernels.h"

namespace proa::core::cpu {
namespace {

class DepthwiseKernel final : public LayerKernel {
 public:
  DepthwiseKernel(const Node& node, const Conv& op, Isa isa)
      : op_(op),
        convolve_(DepthwiseFor(isa, op.window.x)),
        elementwise_(&ElementwiseFor(isa)),
        weights_(isa, WeightsOf(node), BiasOf(node)) {}

  Traits TraitsFor(const Images&) const override { return {weights_.cycles_per_pixel()}; }

  Region InputRegion(const Images& images, const Region& output) const override {
    return WindowRegion(op_.window, images.input(), output);
  }

  void Compute(const Images& images, const Region& region, float*) const override {
    const Image& input = images.input();
    DepthwiseTask task = {input,           images.output,
                          region,          op_.window.Resolved(input.height, input.width),
                          weights_.data(), op_.epilogue.activation};
    if (FinishesInRegisters(op_.epilogue, images)) return convolve_(task);

    // Any other epilogue follows two rows behind, while they are in the cache.
    task.activation = {};
    for (int64_t item = region.batch.begin; item < region.batch.end; ++item) {
      for (int64_t top = region.rows.begin; top < region.rows.end; top += 2) {
        task.region = {{item, item + 1}, {top, std::min(top + 2, region.rows.end)}, region.columns};
        convolve_(task);
        FinishRegion(*elementwise_, op_.epilogue, images, task.region, {0, input.channels});
      }
    }
  }

 private:
  Conv op_;
  DepthwiseRoutine convolve_;
  const ElementwiseRoutines* elementwise_;
  DepthwiseWeights weights_;
};

}  // namespace

DepthwiseWeights::DepthwiseWeights(Isa isa, const View& weights, const float* bias) {
  const GemmRoutines& gemm = GemmFor(isa);
  const int64_t taps = weights.rows();
  const int64_t channels = weights.columns();
  const int64_t vectors = CeilDiv(channels, gemm.lanes);
  cycles_per_pixel_ = vectors * (taps / 2 + 4);
  memory_ = AllocateAligned(vectors * (taps + 1) * gemm.lanes * sizeof(float));
  auto* to = static_cast<float*>(memory_.get());
  for (int64_t first = 0; first < channels; first += gemm.lanes, to += (taps + 1) * gemm.lanes) {
    const int64_t count = std::min(gemm.lanes, channels - first);
    std::fill_n(to, gemm.lanes, 0.0F);
    if (bias != nullptr) std::copy_n(bias + first, count, to);
    gemm.pack(weights.as() + first, taps, channels, count, 1, to + gemm.lanes);
  }
}

std::unique_ptr<Kernel> MakeDepthwise(const Node& node, Isa isa) {
  const Conv& op = *node.op.As<Conv>();
  const Value weights = node.inputs[kLayerWeights];
  if (!LayerKernel::CanPack(node) || weights.dim(2) != 1 || weights.dim(3) != op.groups)
    return nullptr;
  return std::make_unique<DepthwiseKernel>(node, op, isa);
}

}  // namespace proa::core::cpu
