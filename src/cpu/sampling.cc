#include "ops/sampling.h"

#include "cpu/kernels.h"
#include "cpu/simd/pixels.h"

namespace proa::core::cpu {
namespace {

/// The operator finds the pixels that each output reads, and vector code blends their channels.
template <class T>
class SamplingKernel final : public Kernel {
 public:
  SamplingKernel(const Node& node, Isa isa) : op_(*node.op.As<T>()), blend_(PixelsFor(isa).blend) {}

  void Run(const Call& call) const override { op_.Sample(call, blend_); }

 private:
  T op_;
  Blend blend_;
};

}  // namespace

std::unique_ptr<Kernel> MakeGridSample(const Node& node, Isa isa) {
  return std::make_unique<SamplingKernel<GridSample>>(node, isa);
}

std::unique_ptr<Kernel> MakeInterpolate(const Node& node, Isa isa) {
  return std::make_unique<SamplingKernel<Interpolate>>(node, isa);
}

std::unique_ptr<Kernel> MakeRoiAlign(const Node& node, Isa isa) {
  return std::make_unique<SamplingKernel<RoiAlign>>(node, isa);
}

}  // namespace proa::core::cpu
