// The transpose that brings a picture's three colour planes into channels-last order.

#include "cpu/image_kernel.h"
#include "cpu/kernels.h"
#include "cpu/simd/elementwise.h"
#include "ops/movement.h"

namespace proa::core::cpu {
namespace {

constexpr int64_t kPlanes = 3;

class InterleaveKernel final : public ImageKernel {
 public:
  explicit InterleaveKernel(Isa isa) : routines_(&ElementwiseFor(isa)) {}

  bool ReadsByRegion(size_t) const override { return false; }

  Traits TraitsFor(const Images&) const override { return {1}; }

  void Compute(const Images& images, const Region& region, float*) const override {
    // Seen as an image, the input has a row per plane, and a pixel per row of the picture.
    const Image& planes = images.input();
    const int64_t column = region.columns.begin;
    ForRows(region, [&](int64_t item, int64_t row) {
      routines_->interleave3(planes.Pixel(item, 0, row) + column, planes.row_stride,
                             images.output.Pixel(item, row, column), region.columns.size());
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

}  // namespace proa::core::cpu
