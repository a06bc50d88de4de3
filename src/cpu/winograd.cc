// Dense 3x3 convolution with a quarter of the multiplications. Tiles are anchored at the image's
// corner, so a pixel's rounding does not depend on the region that it is computed in.

#include "cpu/simd/winograd.h"

#include <algorithm>

#include "cpu/gemm.h"
#include "cpu/image_kernel.h"
#include "cpu/kernels.h"

namespace proa::core::cpu {
namespace {

/// Evaluates three taps at the six points, each scaled by its interpolation's denominator.
constexpr std::array<std::array<float, 3>, kWinogradInputs> kWeightTransform = {{
    {1.0F / 4, 0, 0},
    {-1.0F / 6, -1.0F / 6, -1.0F / 6},
    {-1.0F / 6, 1.0F / 6, -1.0F / 6},
    {1.0F / 24, 1.0F / 12, 1.0F / 6},
    {1.0F / 24, -1.0F / 12, 1.0F / 6},
    {0, 0, 1},
}};

/// The point (1, 1) enters every output with a factor of 1, so it carries the bias.
constexpr int64_t kBiasPoint = kWinogradInputs + 1;

/// The tiles that are transformed and multiplied together. It is a multiple of every register
/// tile's height, and their points still fit in the L2 cache.
constexpr int64_t kBlockTiles = 24;

class WinogradKernel final : public LayerKernel {
 public:
  WinogradKernel(const Node& node, const Conv& op, Isa isa)
      : op_(op), isa_(isa), routines_(&WinogradFor(isa)) {
    const View weights = WeightsOf(node);
    const int64_t size = weights.shape[2] * weights.shape[3];
    const auto combine = [size](const float* taps, int64_t stride, int64_t point, float* to) {
      const auto [a, b, c] = kWeightTransform[point];
      for (int64_t k = 0; k < size; ++k)
        to[k] = a * taps[k] + b * taps[k + stride] + c * taps[k + 2 * stride];
    };
    std::vector<float> row(3 * size);
    std::vector<float> point(size);
    for (int64_t i = 0; i < kWinogradInputs; ++i) {
      for (int64_t tap = 0; tap < 3; ++tap)
        combine(weights.as() + tap * size, 3 * size, i, &row[tap * size]);
      for (int64_t j = 0; j < kWinogradInputs; ++j) {
        combine(row.data(), size, j, point.data());
        const float* bias = std::ssize(weights_) == kBiasPoint ? BiasOf(node) : nullptr;
        weights_.emplace_back(isa, weights.shape[2], weights.shape[3])
            .Pack({point.data(), weights.shape[3]}, bias);
      }
    }
  }

  Traits TraitsFor(const Images& images) const override {
    constexpr int64_t kTransformCycles = 100;
    const int64_t vectors =
        (images.input().channels + images.output.channels) / GemmFor(isa_).lanes;
    const int64_t tile_cycles =
        kWinogradPoints * weights_[0].CyclesPerRow() + vectors * kTransformCycles;
    return {.cycles_per_pixel = tile_cycles / (kWinogradOutputs * kWinogradOutputs),
            .row_multiple = kWinogradOutputs,
            .column_multiple = kWinogradOutputs,
            .scratch_floats =
                kWinogradPoints * (PointStride(images.input()) + PointStride(images.output)),
            .weight_bytes = kWinogradPoints * weights_[0].bytes()};
  }

  Region InputRegion(const Images& images, const Region& output) const override {
    return WindowRegion(op_.window, images.input(), output);
  }

  void Compute(const Images& images, const Region& region, float* scratch) const override {
    const Shape3 grid = {region.batch.size(), CeilDiv(region.rows.size(), kWinogradOutputs),
                         CeilDiv(region.columns.size(), kWinogradOutputs)};
    const bool is_fused = FinishesInRegisters(op_.epilogue, images);
    const int64_t tiles = Product(grid);
    for (int64_t first = 0; first < tiles; first += kBlockTiles) {
      ComputeBlock(images, region, grid, {first, std::min(first + kBlockTiles, tiles)},
                   is_fused ? op_.epilogue.activation : Unary(), scratch);
    }
    if (!is_fused) FinishRegion(ElementwiseFor(isa_), op_.epilogue, images, region);
  }

 private:
  using Shape3 = std::array<int64_t, 3>;

  static int64_t TileStride(const Image& image) { return RoundUp(image.channels, kLineFloats); }
  /// An odd number of cache lines, so that a tile's 36 points fall in different sets.
  static int64_t PointStride(const Image& image) {
    return kBlockTiles * TileStride(image) + kLineFloats;
  }

  void ComputeBlock(const Images& images, const Region& region, const Shape3& grid, Range tiles,
                    const Unary& activation, float* scratch) const {
    const Image& input = images.input();
    const Image& output = images.output;
    const auto for_tiles = [&](const Image& image, float* points, const auto& visit) {
      PerAxis index = Unravel(tiles.begin, grid);
      for (int64_t i = 0; i < tiles.size(); ++i, Advance(index, grid)) {
        visit(WinogradTile{&image, region.batch.begin + index[0],
                           region.rows.begin + index[1] * kWinogradOutputs,
                           region.columns.begin + index[2] * kWinogradOutputs,
                           points + i * TileStride(image), PointStride(image)});
      }
    };
    const Window window = op_.window.Resolved(input.height, input.width);
    for_tiles(input, scratch, [&](WinogradTile tile) {
      tile.row -= window.y.pad_before;
      tile.column -= window.x.pad_before;
      routines_->transform_input(tile);
    });
    float* products = scratch + kWinogradPoints * PointStride(input);
    for (int64_t point = 0; point < kWinogradPoints; ++point) {
      Gemm gemm(isa_, weights_[point]);
      gemm.Add(tiles.size(), {scratch + point * PointStride(input), TileStride(input)},
               {products + point * PointStride(output), TileStride(output)});
      gemm.Flush();
    }
    for_tiles(output, products,
              [&](const WinogradTile& tile) { routines_->transform_output(tile, activation); });
  }

  Conv op_;
  Isa isa_;
  const WinogradRoutines* routines_;
  /// By point.
  std::vector<PackedMatrix> weights_;
};

}  // namespace

std::unique_ptr<Kernel> MakeWinograd(const Node& node, Isa isa) {
  // With few channels the transforms outweigh the saving. With many, the maps are small, and
  // reading four times the weights from memory outweighs it.
  constexpr int64_t kFewestChannels = 16;
  constexpr int64_t kMostPairs = 160 * 160;
  const Conv& op = *node.op.As<Conv>();
  const auto fits = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (!LayerKernel::CanPack(node) || op.exact || op.groups != 1 || !fits(op.window.y) ||
      !fits(op.window.x))
    return nullptr;
  const ShapeSpan channels = ConstantOperand(node, kLayerWeights).shape.last(2);
  if (std::ranges::min(channels) < kFewestChannels || Product(channels) > kMostPairs)
    return nullptr;
  return std::make_unique<WinogradKernel>(node, op, isa);
}

}  // namespace proa::core::cpu
