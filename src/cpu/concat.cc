// Joins images along their channels, a region at a time, so that the join can be in a pipeline.

#include "cpu/image_kernel.h"
#include "cpu/kernels.h"
#include "cpu/simd/pixels.h"
#include "ops/movement.h"

namespace proa::core::cpu {
namespace {

class ConcatKernel final : public ImageKernel {
 public:
  ConcatKernel(size_t parts, Isa isa) : parts_(parts), routines_(&PixelsFor(isa)) {}

  bool ReadsByRegion(size_t) const override { return true; }

  Traits TraitsFor(const Images& images) const override { return {4 + images.output.channels / 6}; }

  void Compute(const Images& images, const Region& region, float*) const override {
    const int64_t column = region.columns.begin;
    ForRows(region, [&](int64_t item, int64_t row) {
      float* to = images.output.Pixel(item, row, column);
      for (const Image& part : std::span(images.inputs).first(parts_)) {
        routines_->copy(part.Pixel(item, row, column), part.channels, part.channels,
                        region.columns.size(), to, images.output.channels);
        to += part.channels;
      }
    });
  }

 private:
  size_t parts_;
  const PixelRoutines* routines_;
};

}  // namespace

std::unique_ptr<Kernel> MakeConcat(const Node& node, Isa isa) {
  const Value y = node.outputs[0];
  const auto has_channels = [](Value part) { return part.dim(-1).lower() > 0; };
  const bool fits = y.rank() == 4 && y.dtype() == DType::kFloat32 &&
                    node.op.As<Concat>()->axis == 3 &&
                    std::ranges::all_of(node.inputs, has_channels);
  return fits ? std::make_unique<ConcatKernel>(node.inputs.size(), isa) : nullptr;
}

}  // namespace proa::core::cpu
