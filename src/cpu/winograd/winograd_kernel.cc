#include "cpu/winograd/winograd_kernel.h"

#include <algorithm>

#include "cpu/gemm.h"

namespace proa::core::cpu {
namespace {

using Grid = std::array<int64_t, 3>;

Grid GridOf(const Region& region) {
  return {region.batch.size(), CeilDiv(region.rows.size(), kWinogradOutputs),
          CeilDiv(region.columns.size(), kWinogradOutputs)};
}

/// Calls `visit` with each of some tiles of a region. `tile` is the first but for its position.
void ForTiles(const Region& region, Range tiles, WinogradTile tile, int64_t tile_stride,
              const auto& visit) {
  const Grid grid = GridOf(region);
  PerAxis index = Unravel(tiles.begin, grid);
  for (int64_t i = 0; i < tiles.size(); ++i, Advance(index, grid), tile.points += tile_stride) {
    tile.item = region.batch.begin + index[0];
    tile.row = region.rows.begin + index[1] * kWinogradOutputs;
    tile.column = region.columns.begin + index[2] * kWinogradOutputs;
    visit(tile);
  }
}

Image ChannelsOf(Image image, Range channels) {
  image.data += channels.begin;
  image.channels = channels.size();
  return image;
}

/// Plain multiplications over Winograd's along one axis, which pays for whole pieces and tiles. A
/// size that varies is taken to fill its tiles.
double Saving(const WindowAxis& axis, const Dim& size) {
  const int64_t outputs = std::max<int64_t>(size.constant().value_or(kWinogradOutputs), 1);
  const auto filled = [](int64_t count, int64_t unit) {
    return static_cast<double>(count) / static_cast<double>(CeilDiv(count, unit));
  };
  return filled(axis.size, kWinogradTaps) * filled(outputs, kWinogradOutputs) / kWinogradInputs;
}

}  // namespace

bool WinogradKernel::Covers(const Node& node) {
  // With fewer channels the transforms outweigh the saving.
  constexpr int64_t kFewestChannels = 16;
  constexpr double kLeastSaving = 2;
  const Conv& op = *node.op.As<Conv>();
  const auto fits = [](const WindowAxis& axis) {
    return axis.size >= kWinogradTaps && axis.stride == 1 && axis.dilation == 1;
  };
  const Value y = node.outputs[0];
  return CanPack(node) && !op.exact && op.groups == 1 && fits(op.window.y) && fits(op.window.x) &&
         std::ranges::min(WeightsOf(node).shape.last(2)) >= kFewestChannels &&
         Saving(op.window.y, y.dim(1)) * Saving(op.window.x, y.dim(2)) >= kLeastSaving;
}

bool WinogradKernel::IsWide(const Node& node, Precision precision) {
  constexpr int64_t kMostPairs = 96 * 128;
  const ShapeSpan shape = WeightsOf(node).shape;
  const int64_t pairs =
      CeilDiv(shape[0], kWinogradTaps) * CeilDiv(shape[1], kWinogradTaps) * shape[2] * shape[3];
  return pairs > (precision == Precision::kInt16 ? 2 : 1) * kMostPairs;
}

bool WinogradKernel::BeatsInt16(const Node& node, Isa isa) {
  // On so small a map, transforming the weights takes as long as multiplying them. That loses to
  // VNNI, which is twice as fast as floats.
  constexpr int64_t kMostPixels = 16 * 16;
  const Value y = node.outputs[0];
  const bool is_small = y.dim(1).constant() && y.dim(2).constant() &&
                        y.dim(1).offset() <= kMostPixels / std::max<int64_t>(y.dim(2).offset(), 1);
  return Covers(node) && !(HasDotProducts(isa) && is_small && IsWide(node, Precision::kFp32));
}

// Points lie an odd number of cache lines apart, so that a tile's 36 fall in different sets.
WinogradKernel::Points::Points(int64_t tiles, int64_t channels)
    : tile_stride(RoundUp(channels, kLineFloats)),
      point_stride((tiles * tile_stride / kLineFloats | 1) * kLineFloats) {}

WinogradKernel::WinogradKernel(const Node& node, Isa isa)
    : op_(*node.op.As<Conv>()),
      isa_(isa),
      routines_(&WinogradFor(isa)),
      bias_(WeightsOf(node).columns()) {
  const auto axis_from = [](int64_t first_own, int64_t size) -> PieceAxis {
    const int64_t start = std::min(first_own, size - kWinogradTaps);
    return {start, first_own - start};
  };
  const auto& [y, x, padding] = op_.window;
  for (int64_t row = 0; row < y.size; row += kWinogradTaps) {
    for (int64_t column = 0; column < x.size; column += kWinogradTaps)
      pieces_.push_back({axis_from(row, y.size), axis_from(column, x.size)});
  }
  if (BiasOf(node) != nullptr) std::copy_n(BiasOf(node), bias_.size(), bias_.begin());
}

int64_t WinogradKernel::TilesOf(const Region& region) { return Product(GridOf(region)); }

ImageKernel::Traits WinogradKernel::TraitsWith(int64_t product_cycles,
                                               int64_t transformed_channels) const {
  constexpr int64_t kTransformCycles = 100;
  const int64_t tile_cycles = std::ssize(pieces_) * kWinogradPoints * product_cycles +
                              transformed_channels / GemmFor(isa_).lanes * kTransformCycles;
  return {.cycles_per_pixel = tile_cycles / (kWinogradOutputs * kWinogradOutputs),
          .row_multiple = kWinogradOutputs,
          .column_multiple = kWinogradOutputs};
}

void WinogradKernel::TransformWeights(const Piece& piece, const float* first, int64_t tap_stride,
                                      int64_t count, float* points, int64_t point_stride) const {
  const int64_t row_stride = op_.window.x.size * tap_stride;
  routines_->transform_weights({first + piece.y.start * row_stride + piece.x.start * tap_stride,
                                row_stride, tap_stride, piece.y.unused, piece.x.unused, count,
                                points, point_stride});
}

void WinogradKernel::TransformInput(const Block& block, const Piece& piece, Range channels,
                                    const Points& layout, float* points) const {
  const Image input = ChannelsOf(block.images->input(), channels);
  const Window window = op_.window.Resolved(input.height, input.width);
  ForTiles(block.region, block.tiles,
           {.image = &input, .points = points, .point_stride = layout.point_stride},
           layout.tile_stride, [&](WinogradTile tile) {
             tile.row += piece.y.start - window.y.pad_before;
             tile.column += piece.x.start - window.x.pad_before;
             routines_->transform_input(tile);
           });
}

void WinogradKernel::TransformOutput(const Block& block, Range channels, const Points& layout,
                                     float* points) const {
  const Image output = ChannelsOf(block.images->output, channels);
  const Unary activation =
      FinishesInRegisters(op_.epilogue, *block.images) ? op_.epilogue.activation : Unary();
  ForTiles(block.region, block.tiles,
           {.image = &output, .points = points, .point_stride = layout.point_stride},
           layout.tile_stride, [&](const WinogradTile& tile) {
             routines_->transform_output(tile, &bias_[channels.begin], activation);
           });
}

void WinogradKernel::Finish(const Images& images, const Region& region, Range channels) const {
  if (!FinishesInRegisters(op_.epilogue, images))
    FinishRegion(ElementwiseFor(isa_), op_.epilogue, images, region, channels);
}

}  // namespace proa::core::cpu
