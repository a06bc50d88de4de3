// Dense convolution with as little as a quarter of the multiplications. A window larger than 3x3 is
// a sum of 3x3 pieces, which are added up before the output's transform. Tiles are anchored at the
// image's corner, so a pixel's rounding does not depend on the region that it is computed in.

#include "cpu/simd/winograd.h"

#include <algorithm>
#include <cmath>

#include "cpu/gemm.h"
#include "cpu/image_kernel.h"
#include "cpu/kernels.h"

namespace proa::core::cpu {
namespace {

using namespace winograd;

constexpr int64_t kPieceTaps = 3;

constexpr std::array<float, kPieceTaps> PowersOver(float point, float denominator) {
  return {1 / denominator, point / denominator, point * point / denominator};
}

/// Evaluates three taps at the six points, each scaled by its interpolation's denominator.
constexpr std::array<std::array<float, kPieceTaps>, kWinogradInputs> kWeightTransform = {{
    PowersOver(0, kASquared* kBSquared),
    PowersOver(kA, 2 * kASquared * (kASquared - kBSquared)),
    PowersOver(-kA, 2 * kASquared * (kASquared - kBSquared)),
    PowersOver(kB, 2 * kBSquared * (kBSquared - kASquared)),
    PowersOver(-kB, 2 * kBSquared * (kBSquared - kASquared)),
    {0, 0, 1},
}};

/// What the output's transform turns into four ones, and so each point's share of the bias.
constexpr std::array<float, kWinogradInputs> kBiasShares = {
    1 - 1 / kASquared, (1 + kA) / (2 * kASquared), (1 - kA) / (2 * kASquared), 0, 0, 1 - kASquared};

/// The tiles that are transformed and multiplied together. It is a multiple of every register
/// tile's height, and their points still fit in the L2 cache.
constexpr int64_t kBlockTiles = 24;

/// Three taps of one axis. The last piece overlaps the one before, so as to read nothing outside
/// the window, and has zeros for the taps that they share.
struct PieceAxis {
  PieceAxis(int64_t first_own, int64_t size)
      : start(std::min(first_own, size - kPieceTaps)), shared(first_own - start) {}

  /// The factor of each of its taps at a point.
  std::array<float, kPieceTaps> FactorsAt(int64_t point) const {
    std::array factors = kWeightTransform[point];
    std::fill_n(factors.begin(), shared, 0.0F);
    return factors;
  }

  int64_t start;
  int64_t shared;
};

struct Piece {
  PieceAxis y;
  PieceAxis x;
  /// By point.
  std::vector<PackedMatrix> weights;

  /// `bias` may be null.
  void Pack(const View& all, const float* bias, Isa isa, Precision precision) {
    const int64_t size = all.shape[2] * all.shape[3];
    const auto combine = [size](const float* taps, int64_t stride, const auto& factors, float* to) {
      const auto [a, b, c] = factors;
      for (int64_t k = 0; k < size; ++k)
        to[k] = a * taps[k] + b * taps[k + stride] + c * taps[k + 2 * stride];
    };
    std::vector<float> row(kPieceTaps * size);
    std::vector<float> point(size);
    std::vector<float> own_bias(all.shape[3]);
    for (int64_t i = 0; i < kWinogradInputs; ++i) {
      for (int64_t tap = 0; tap < kPieceTaps; ++tap) {
        combine(&all.at(y.start, x.start + tap, 0, 0), all.shape[1] * size, y.FactorsAt(i),
                &row[tap * size]);
      }
      for (int64_t j = 0; j < kWinogradInputs; ++j) {
        combine(row.data(), size, x.FactorsAt(j), point.data());
        for (size_t k = 0; bias != nullptr && k < own_bias.size(); ++k)
          own_bias[k] = kBiasShares[i] * kBiasShares[j] * bias[k];
        weights.emplace_back(isa, all.shape[2], all.shape[3], precision)
            .Pack({point.data(), all.shape[3]}, own_bias.data());
      }
    }
  }
};

class WinogradKernel final : public LayerKernel {
 public:
  WinogradKernel(const Node& node, const Conv& op, Isa isa, Precision precision)
      : op_(op), isa_(isa), routines_(&WinogradFor(isa)) {
    const auto& [y, x, padding] = op.window;
    for (int64_t row = 0; row < y.size; row += kPieceTaps) {
      for (int64_t column = 0; column < x.size; column += kPieceTaps) {
        pieces_.push_back({{row, y.size}, {column, x.size}});
        pieces_.back().Pack(WeightsOf(node), pieces_.size() == 1 ? BiasOf(node) : nullptr, isa,
                            precision);
        for (const PackedMatrix& matrix : pieces_.back().weights)
          product_floats_ = std::max(product_floats_, Gemm::ScratchFloats(matrix));
      }
    }
  }

  Traits TraitsFor(const Images& images) const override {
    constexpr int64_t kTransformCycles = 100;
    const int64_t pieces = std::ssize(pieces_);
    const PackedMatrix& matrix = pieces_[0].weights[0];
    const int64_t vectors = (pieces * matrix.depth() + matrix.columns()) / GemmFor(isa_).lanes;
    const int64_t tile_cycles =
        pieces * kWinogradPoints * matrix.CyclesPerRow() + vectors * kTransformCycles;
    const int64_t sum_buffers = std::min<int64_t>(pieces, 2);
    return {.cycles_per_pixel = tile_cycles / (kWinogradOutputs * kWinogradOutputs),
            .row_multiple = kWinogradOutputs,
            .column_multiple = kWinogradOutputs,
            .scratch_floats =
                product_floats_ + kWinogradPoints * (PointStride(images.input()) +
                                                     sum_buffers * PointStride(images.output)),
            .weight_bytes = pieces * kWinogradPoints * matrix.bytes()};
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
    // Each piece adds its products to the sums so far, into the other of two buffers.
    float* sums = nullptr;
    float* const terms = scratch + product_floats_;
    float* const buffers = terms + kWinogradPoints * PointStride(input);
    for (const Piece& piece : pieces_) {
      for_tiles(input, terms, [&](WinogradTile tile) {
        tile.row += piece.y.start - window.y.pad_before;
        tile.column += piece.x.start - window.x.pad_before;
        routines_->transform_input(tile);
      });
      float* next = sums == buffers ? buffers + kWinogradPoints * PointStride(output) : buffers;
      for (int64_t point = 0; point < kWinogradPoints; ++point) {
        const auto rows_in = [&](float* points, const Image& image) {
          return points == nullptr
                     ? Gemm::Rows()
                     : Gemm::Rows{points + point * PointStride(image), TileStride(image)};
        };
        Gemm gemm(isa_, piece.weights[point], scratch);
        gemm.Add(tiles.size(), rows_in(terms, input), rows_in(next, output), rows_in(sums, output));
        gemm.Flush();
      }
      sums = next;
    }
    for_tiles(output, sums,
              [&](const WinogradTile& tile) { routines_->transform_output(tile, activation); });
  }

  Conv op_;
  Isa isa_;
  const WinogradRoutines* routines_;
  std::vector<Piece> pieces_;
  /// What the products need at the start of the scratch.
  int64_t product_floats_ = 0;
};

/// Plain multiplications over Winograd's along one axis, which pays for whole pieces and tiles. A
/// size that varies is taken to fill its tiles.
double Saving(const WindowAxis& axis, const Dim& size) {
  const int64_t outputs = std::max<int64_t>(size.constant().value_or(kWinogradOutputs), 1);
  const auto filled = [](int64_t count, int64_t unit) {
    return static_cast<double>(count) / static_cast<double>(CeilDiv(count, unit));
  };
  return filled(axis.size, kPieceTaps) * filled(outputs, kWinogradOutputs) / kWinogradInputs;
}

}  // namespace

std::unique_ptr<Kernel> MakeWinograd(const Node& node, Isa isa, Precision precision) {
  // With few channels the transforms outweigh the saving. With many, the maps are small, and
  // reading four times the weights from memory outweighs it.
  constexpr int64_t kFewestChannels = 16;
  constexpr int64_t kMostPairs = 160 * 160;
  constexpr double kLeastSaving = 2;
  const Conv& op = *node.op.As<Conv>();
  const auto fits = [](const WindowAxis& axis) {
    return axis.size >= kPieceTaps && axis.stride == 1 && axis.dilation == 1;
  };
  if (!LayerKernel::CanPack(node) || op.exact || op.groups != 1 || !fits(op.window.y) ||
      !fits(op.window.x))
    return nullptr;
  const ShapeSpan channels = ConstantOperand(node, kLayerWeights).shape.last(2);
  if (std::ranges::min(channels) < kFewestChannels || Product(channels) > kMostPairs ||
      !Suits(precision, isa, channels[0], channels[1]))
    return nullptr;
  // The shares of a bias have both signs, so an infinite one would come out as NaN.
  if (const View bias = ConstantOperand(node, kLayerBias);
      bias &&
      std::any_of(bias.as(), bias.as() + bias.size(), [](float x) { return std::isinf(x); }))
    return nullptr;
  const Value y = node.outputs[0];
  if (Saving(op.window.y, y.dim(1)) * Saving(op.window.x, y.dim(2)) < kLeastSaving) return nullptr;
  return std::make_unique<WinogradKernel>(node, op, isa, precision);
}

}  // namespace proa::core::cpu
