#include "cpu/window_product.h"

#include <algorithm>

#include "cpu/window_tiles.h"

namespace proa::core::cpu {
namespace {

/// Copies some rows and columns of one item to `memory`, with zeros where they leave the image.
Image PaddedCopy(const Image& input, int64_t item, Range rows, Range columns, float* memory) {
  const Image patch = WindowOf(input, {{}, rows, columns}, columns.size() * input.channels, memory);
  const int64_t left = std::clamp<int64_t>(0, columns.begin, columns.end);
  const int64_t right = std::clamp(input.width, left, columns.end);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    float* to = patch.Pixel(item, row, columns.begin);
    if (row >= 0 && row < input.height) {
      to = std::fill_n(to, (left - columns.begin) * input.channels, 0.0F);
      to = std::copy_n(input.Pixel(item, row, left), (right - left) * input.channels, to);
    }
    std::fill(to, patch.Pixel(item, row, columns.end), 0.0F);
  }
  return patch;
}

}  // namespace

WindowProduct::WindowProduct(Isa isa, Precision precision, const Weights& weights,
                             const float* bias, int64_t groups, const Epilogue& epilogue)
    : isa_(isa), epilogue_(epilogue) {
  const int64_t depth = weights.taps * weights.inputs;
  const int64_t channels = weights.channels;
  const int64_t width = channels / groups;
  for (int64_t first = 0; first < channels; first += width) {
    groups_.emplace_back(isa, depth, width, precision, /*run=*/weights.inputs)
        .Pack({depth > 0 ? weights.data + first : nullptr, channels},
              bias != nullptr ? bias + first : nullptr);
    product_floats_ = std::max(product_floats_, Gemm::ScratchFloats(groups_.back()));
  }
}

void WindowProduct::Unpack(float* weights) const {
  for (const PackedMatrix& group : groups_) {
    group.Unpack(weights, group.columns() * std::ssize(groups_));
    weights += group.columns();
  }
}

int64_t WindowProduct::channel_blocks() const {
  return groups_.size() > 1 ? std::ssize(groups_) : groups_[0].panels();
}

int64_t WindowProduct::ScratchFloats(const Window& window, const Images& images) const {
  return product_floats_ +
         CheckedMul(MostPixelsUnderTile(window, images.output), images.input().channels);
}

void WindowProduct::Compute(const Window& window, const Images& images, const Region& region,
                            float* scratch) const {
  ForWindowTiles(region, [&](const Region& tile) { ComputeTile(window, images, tile, scratch); });
}

void WindowProduct::ComputeTile(const Window& window, const Images& images, const Region& tile,
                                float* scratch) const {
  const auto& [y, x, padding] = window;
  const int64_t item = tile.batch.begin;
  const Range rows = y.Sources(tile.rows);
  const Range columns = x.Sources(tile.columns);
  Image input = images.input();
  if (rows.begin < 0 || rows.end > input.height || columns.begin < 0 || columns.end > input.width) {
    input = PaddedCopy(input, item, rows, columns, scratch + product_floats_);
  }

  const bool is_grouped = groups_.size() > 1;
  const int64_t depth = input.channels / std::ssize(groups_);
  RowLayout layout = {depth, x.size, x.dilation * input.pixel_stride, y.size,
                      y.dilation * input.row_stride};
  if (layout.run_stride == depth) layout.length *= std::exchange(layout.runs, 1);

  const Range groups = is_grouped ? tile.blocks : Range{0, 1};
  for (int64_t group = groups.begin; group < groups.end; ++group) {
    const PackedMatrix& weights = groups_[group];
    Gemm gemm(isa_, weights, scratch, is_grouped ? Range{0, weights.panels()} : tile.blocks, layout,
              epilogue_);
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      auto out = PixelsOf(images.output, item, row, tile.columns.begin);
      auto residual = PixelsOf(images.residual(), item, row, tile.columns.begin);
      out.first += group * weights.columns();
      if (residual.first != nullptr) residual.first += group * weights.columns();
      gemm.Add(tile.columns.size(),
               {input.Pixel(item, y.Source(row, 0), columns.begin) + group * depth,
                x.stride * input.pixel_stride},
               out, residual);
    }
    gemm.Flush();
  }
}

}  // namespace proa::core::cpu
