#include "cuda/tiling.h"

#include "cuda/geometry.h"

namespace proa::core::cuda {
namespace {

template <int kRows, int kColumns>
void LaunchTiled(Stream& stream, const Tiling& tiling, Stream::Grid grid, Math math) {
  switch (math) {
    case Math::kFp32:
      return stream.Launch(TiledProduct<kRows, kColumns, Math::kFp32>{tiling}, grid);
    case Math::kTf32:
      return stream.Launch(TiledProduct<kRows, kColumns, Math::kTf32>{tiling}, grid);
    case Math::kFp16:
      return stream.Launch(TiledProduct<kRows, kColumns, Math::kFp16>{tiling}, grid);
  }
}

struct Tile {
  int64_t rows;
  int64_t columns;
  void (*launch)(Stream&, const Tiling&, Stream::Grid, Math);
  /// The cycles of a busy multiprocessor for one step: in float32, and on the tensor cores.
  int64_t wide_step;
  int64_t narrow_step;
};

constexpr std::array<Tile, kTileCount> kTiles = std::to_array<Tile>({
    {128, 64, LaunchTiled<128, 64>, 1400, 450},
    {64, 64, LaunchTiled<64, 64>, 750, 280},
    {128, 32, LaunchTiled<128, 32>, 800, 330},
    {32, 32, LaunchTiled<32, 32>, 280, 130},
});

/// An estimate of the cycles of a launch.
int64_t CostOf(const Tile& tile, Stream::Grid grid, int64_t steps, Math math,
               int64_t multiprocessors) {
  // A lone block waits for this much in each step, which other blocks on its multiprocessor hide.
  constexpr int64_t kStepLatency = 200;
  constexpr int64_t kSharingLatency = 2500;
  const int64_t step = math == Math::kFp32 ? tile.wide_step : tile.narrow_step;
  const int64_t quads = tile.rows * tile.columns / 4;
  const int64_t blocks = CeilDiv(grid.x * grid.y, multiprocessors);
  return blocks * (steps * step + quads / 2 + 200) + steps * kStepLatency / blocks +
         (grid.y > 1 ? kSharingLatency + grid.y * std::max<int64_t>(quads / 2, 200) : 0);
}

void LaunchDirect(Stream& stream, const Product& product) {
  const int64_t quads = QuadsOf(product.columns);
  const int64_t items = product.batch * product.rows * quads;
  // Threads share a sum while the GPU would be half empty, as long as each has two terms a tap.
  const int phases = PowerOfTwo(
      std::min<int64_t>(stream.multiprocessors() * 1024 / items, product.depth.value / 2), 64);
  const int lanes = kBlock / phases;
  stream.Launch(DirectProduct{product, quads, product.rows, lanes}, {CeilDiv(items, lanes)});
}

}  // namespace

Cover ChooseCover(const Product& product, Math math, int64_t multiprocessors) {
  const int64_t steps = CeilDiv(product.terms, Tiling::kStep);
  Cover best = {};
  int64_t least = INT64_MAX;
  for (const Tile& tile : kTiles) {
    const int64_t tiles =
        product.batch * CeilDiv(product.rows, tile.rows) * CeilDiv(product.columns, tile.columns);
    for (const int64_t shares : {1, 2, 3, 4, 6, 8, 12, 16}) {
      if (shares > 1 && (shares > steps || tiles > Stream::kMaxSharedSums)) break;
      const int64_t own = CeilDiv(steps, shares);
      const Cover cover = {tile.rows, tile.columns, own, {tiles, CeilDiv(steps, own)}};
      const int64_t cost = CostOf(tile, cover.grid, own, math, multiprocessors);
      if (cost < least) std::tie(least, best) = std::pair(cost, cover);
    }
  }
  return best;
}

void LaunchProduct(Stream& stream, const Product& product, Math math) {
  // Below these, most of any tile would be empty, or its set-up would outweigh its sums.
  constexpr int kThin = 8;
  constexpr int64_t kFewWeights = 512;
  if (std::min(product.rows, product.columns) <= kThin ||
      int64_t{product.terms} * product.columns < kFewWeights) {
    return LaunchDirect(stream, product);
  }
  const auto [rows, columns, steps, grid] = ChooseCover(product, math, stream.multiprocessors());
  const Tiling tiling = {product, CeilDiv(product.rows, rows), CeilDiv(product.columns, columns),
                         Int(steps), stream.SharesFor(grid, rows * columns)};
  for (const Tile& tile : kTiles) {
    if (tile.rows == rows && tile.columns == columns) tile.launch(stream, tiling, grid, math);
  }
}

}  // namespace proa::core::cuda
