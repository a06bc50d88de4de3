// Winograd with its weights transformed at load, which makes four times as many of them.

#include <algorithm>

#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/winograd/winograd_kernel.h"

namespace proa::core::cpu {
namespace {

/// The tiles that are transformed and multiplied together. It is a multiple of every register
/// tile's height, and their points still fit in the L2 cache.
constexpr int64_t kBlockTiles = 24;

class StoredWinograd final : public WinogradKernel {
 public:
  StoredWinograd(const Node& node, Isa isa, Precision precision)
      : WinogradKernel(node, isa),
        terms_(kBlockTiles, WeightsOf(node).shape[2]),
        sums_(kBlockTiles, WeightsOf(node).columns()) {
    const View all = WeightsOf(node);
    const int64_t depth = all.shape[2];
    const int64_t size = depth * all.columns();
    const int64_t stride = Points(1, size).point_stride;
    std::vector<float> points(kWinogradPoints * stride);
    for (const Piece& piece : pieces()) {
      TransformWeights(piece, all.as(), size, size, points.data(), stride);
      for (int64_t point = 0; point < kWinogradPoints; ++point) {
        weights_.emplace_back(isa, depth, all.columns(), precision, /*run=*/depth)
            .Pack({&points[point * stride], all.columns()});
        product_floats_ = std::max(product_floats_, Gemm::ScratchFloats(weights_.back()));
      }
    }
  }

  Traits TraitsFor(const Images&) const override {
    const int64_t count = std::ssize(pieces());
    const PackedMatrix& matrix = weights_[0];
    Traits traits = TraitsWith(matrix.CyclesPerRow(), count * matrix.depth() + matrix.columns());
    traits.scratch_floats =
        product_floats_ + terms_.floats() + std::min<int64_t>(count, 2) * sums_.floats();
    traits.weight_bytes = std::ssize(weights_) * matrix.bytes();
    return traits;
  }

  void Compute(const Images& images, const Region& region, float* scratch) const override {
    const int64_t tiles = TilesOf(region);
    for (int64_t first = 0; first < tiles; first += kBlockTiles)
      ComputeBlock({&images, region, {first, std::min(first + kBlockTiles, tiles)}}, scratch);
    Finish(images, region, {0, images.output.channels});
  }

 private:
  void ComputeBlock(const Block& block, float* scratch) const {
    // Each piece adds its products to the sums so far, into the other of two buffers.
    float* sums = nullptr;
    float* const terms = scratch + product_floats_;
    float* const buffers = terms + terms_.floats();
    const PackedMatrix* matrix = weights_.data();
    for (const Piece& piece : pieces()) {
      TransformInput(block, piece, {0, matrix->depth()}, terms_, terms);
      float* next = sums == buffers ? buffers + sums_.floats() : buffers;
      for (int64_t point = 0; point < kWinogradPoints; ++point) {
        const auto rows_in = [point](float* points, const Points& layout) {
          return points == nullptr
                     ? Gemm::Rows()
                     : Gemm::Rows{points + point * layout.point_stride, layout.tile_stride};
        };
        Gemm gemm(isa(), *matrix++, scratch);
        gemm.Add(block.tiles.size(), rows_in(terms, terms_), rows_in(next, sums_),
                 rows_in(sums, sums_));
        gemm.Flush();
      }
      sums = next;
    }
    TransformOutput(block, {0, block.images->output.channels}, sums_, sums);
  }

  Points terms_;
  Points sums_;
  /// By piece, and then by point.
  std::vector<PackedMatrix> weights_;
  /// What the products need at the start of the scratch.
  int64_t product_floats_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> MakeWinograd(const Node& node, Isa isa, Precision precision) {
  if (!WinogradKernel::Covers(node) || WinogradKernel::IsWide(node, precision)) return nullptr;
  const ShapeSpan channels = ConstantOperand(node, kLayerWeights).shape.last(2);
  if (!Suits(precision, isa, channels[0], channels[1])) return nullptr;
  return std::make_unique<StoredWinograd>(node, isa, precision);
}

}  // namespace proa::core::cpu
