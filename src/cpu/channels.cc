// Picks or reorders the channels of each pixel, as the blocks of ShuffleNet and YOLO do.

#include <algorithm>
#include <numeric>

#include "cpu/image_kernel.h"
#include "cpu/kernels.h"
#include "cpu/simd/pixels.h"
#include "ops/builder.h"
#include "ops/movement.h"

namespace proa::core::cpu {
namespace {

class SliceKernel final : public ImageKernel {
 public:
  SliceKernel(int64_t first, Isa isa) : first_(first), routines_(&PixelsFor(isa)) {}

  Traits TraitsFor(const Images& images) const override { return {4 + images.output.channels / 6}; }

  void Compute(const Images& images, const Region& region, float*) const override {
    const int64_t column = region.columns.begin;
    ForRows(region, [&](int64_t item, int64_t row) {
      routines_->copy(images.input().Pixel(item, row, column) + first_, images.input().pixel_stride,
                      images.output.channels, region.columns.size(),
                      images.output.Pixel(item, row, column), images.output.pixel_stride);
    });
  }

 private:
  int64_t first_;
  const PixelRoutines* routines_;
};

/// Reorders each short run of elements by one table. A strided copy would spend its time on
/// starting rows that have two or three elements.
class ShuffleKernel final : public Kernel {
 public:
  /// Long enough for the channels of a pixel, and short enough for the L1 cache.
  static constexpr int64_t kLongestRun = 2048;

  explicit ShuffleKernel(Tensor sources) : sources_(std::move(sources)) {}

  void Run(const Call& call) const override {
    const std::span<const int32_t> sources = sources_.values<int32_t>();
    const int64_t length = std::ssize(sources);
    const int64_t size = call.outputs[0].size();
    call.workers.ForRanges(size / length, size, 0, [&](Range runs, float*) {
      const float* from = call.inputs[0].as() + runs.begin * length;
      float* to = call.outputs[0].as() + runs.begin * length;
      for (int64_t run = runs.begin; run < runs.end; ++run, from += length) {
        for (const int32_t source : sources) *to++ = from[source];
      }
    });
  }

 private:
  Tensor sources_;
};

}  // namespace

std::unique_ptr<Kernel> MakeSlice(const Node& node, Isa isa) {
  const Value x = node.inputs[0];
  const std::vector<Slice::Axis>& axes = node.op.As<Slice>()->axes;
  if (x.rank() != 4 || x.dtype() != DType::kFloat32) return nullptr;
  for (int64_t i = 0; i < 3; ++i) {
    if (axes[i].start != 0 || axes[i].step != 1 || node.outputs[0].dim(i) != x.dim(i))
      return nullptr;
  }
  const std::optional<int64_t> first = axes[3].start.constant();
  const bool fits = first && axes[3].step == 1 && axes[3].count.lower() > 0;
  return fits ? std::make_unique<SliceKernel>(*first, isa) : nullptr;
}

std::unique_ptr<Kernel> MakeShuffle(const Node& node, Isa) {
  const Value x = node.inputs[0];
  Permutation perm = node.op.As<Transpose>()->perm;
  int64_t kept = 0;
  while (kept < x.rank() && perm[kept] == kept) ++kept;
  if (x.dtype() != DType::kFloat32 || kept == x.rank() || perm.back() == x.rank() - 1)
    return nullptr;
  const Dims run(x.shape().begin() + kept, x.shape().end());
  const std::optional<Shape> shape = Constants(run);
  if (!shape || Product(*shape) == 0 || Product(*shape) > ShuffleKernel::kLongestRun)
    return nullptr;

  perm.erase(perm.begin(), perm.begin() + kept);
  for (int64_t& axis : perm) axis -= kept;
  Tensor positions(DType::kInt32, *shape);
  const std::span<int32_t> values = positions.values<int32_t>();
  std::iota(values.begin(), values.end(), 0);
  const View operand = ViewOf(positions);
  return std::make_unique<ShuffleKernel>(
      EvaluateReference(Transpose{perm}, {&operand, 1}, {{DType::kInt32, Permuted(run, perm)}})[0]);
}

}  // namespace proa::core::cpu
