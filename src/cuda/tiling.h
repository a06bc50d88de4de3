#pragma once

#include "cuda/stream.h"

// Picks a product's kernel and grid from its sizes and the GPU's alone, with no timing.

namespace proa::core::cuda {

inline constexpr size_t kTileCount = 4;

/// Tiles of a size, each of whose sums `grid.y` blocks share, with `steps` each.
struct Cover {
  int64_t rows;
  int64_t columns;
  int64_t steps;
  Stream::Grid grid;
};

Cover ChooseCover(const Product& product, Math math, int64_t multiprocessors);

void LaunchProduct(Stream& stream, const Product& product, Math math);

}  // namespace proa::core::cuda
