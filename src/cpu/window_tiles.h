#pragma once

#include <algorithm>

#include "cpu/gemm.h"
#include "ops/window.h"

// How a convolution's output is cut into tiles that each fill a block of the product.

namespace proa::core::cpu {

/// A tile is wider than high, since rows are what is contiguous.
inline constexpr int64_t kWindowTileColumns = 48;

inline int64_t WindowTileRows(int64_t columns) { return Gemm::kBlockRows / columns; }

/// The most input pixels, padding included, that the windows of one tile of `output` cover.
inline int64_t MostPixelsUnderTile(const Window& window, const Image& output) {
  // The narrowest tiles are the tallest, so the largest patch is found by trying each width.
  const auto span = [](const WindowAxis& axis, int64_t outputs) {
    return axis.Sources({0, outputs}).size();
  };
  int64_t pixels = 0;
  for (int64_t columns = 1; columns <= std::min(kWindowTileColumns, output.width); ++columns) {
    const int64_t rows = std::min(WindowTileRows(columns), output.height);
    pixels = std::max(pixels, CheckedMul(span(window.y, rows), span(window.x, columns)));
  }
  return pixels;
}

/// Calls `visit` with each tile of a region, an item at a time.
void ForWindowTiles(const Region& region, const auto& visit) {
  const int64_t across = CeilDiv(region.columns.size(), kWindowTileColumns);
  const int64_t down =
      CeilDiv(region.rows.size(), WindowTileRows(CeilDiv(region.columns.size(), across)));
  for (int64_t item = region.batch.begin; item < region.batch.end; ++item) {
    for (int64_t i = 0; i < down; ++i) {
      for (int64_t j = 0; j < across; ++j) {
        visit(Region{{item, item + 1},
                     region.rows.Part(i, down),
                     region.columns.Part(j, across),
                     region.blocks});
      }
    }
  }
}

}  // namespace proa::core::cpu
