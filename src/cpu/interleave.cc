// The transpose that brings a picture's three colour planes into channels-last order.

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/simd/elementwise.h"
#include "ops/movement.h"

namespace proa::cpu {
namespace {

constexpr int64_t kPlanes = 3;

class InterleaveKernel final : public Kernel {
 public:
  explicit InterleaveKernel(Isa isa) : routines_(&ElementwiseFor(isa)) {}

  void Run(const Call& call) const override {
    const View x = call.inputs[0];
    const int64_t plane = x.shape[2] * x.shape[3];
    call.workers.ForRanges(x.shape[0] * plane, x.size() / 4, 0, [&](Range pixels, float*) {
      while (pixels.size() > 0) {
        const int64_t first = pixels.begin % plane;
        const int64_t count = std::min(pixels.size(), plane - first);
        routines_->interleave3(x.as() + (pixels.begin - first) * kPlanes + first, plane,
                               call.outputs[0].as() + pixels.begin * kPlanes, count);
        pixels.begin += count;
      }
    });
  }

 private:
  const ElementwiseRoutines* routines_;
};

}  // namespace

std::unique_ptr<Kernel> MakeInterleave(const Node& node, Isa isa) {
  const Value y = node.outputs[0];
  const bool fits = node.op.As<Transpose>()->perm == Permutation{0, 2, 3, 1} &&
                    y.dtype() == DType::kFloat32 && y.dim(-1) == kPlanes;
  return fits ? std::make_unique<InterleaveKernel>(isa) : nullptr;
}

}  // namespace proa::cpu
