#pragma once

#include "cuda/kernels/product.h"

// A block computes one tile of a Product. Its operands pass through a ring of stages in shared
// memory, which asynchronous copies fill ahead of the arithmetic. Windows are gathered by those
// copies, so a convolution is never unfolded in device memory.

namespace proa::core::cuda {

inline constexpr int kStep = Tiling::kStep;

/// The padding of the rows puts the elements that a warp reads together in different banks.
template <int kRows, int kColumns>
struct Stage {
  alignas(Quad) float left[kRows][kStep + 4];
  alignas(Quad) float right[kStep][kColumns + 8];
};

template <int kRows, int kColumns>
struct SumTile {
  alignas(Quad) float sums[kRows][kColumns + 8];
};

/// Copies a thread's quads of each stage. Whatever lies outside the operands becomes 0.
template <int kRows, int kColumns>
class Fetcher {
 public:
  __device__ Fetcher(const Product& p, int item, int top, int left)
      : p_(p),
        x_(p.x + p.items.Offset(item, Product::kInput)),
        weights_(p.weights + p.items.Offset(item, Product::kWeights)),
        column_(left + RightColumn()),
        x_is_aligned_(IsAligned(x_) && (p.depth.value | p.x_stride) % 4 == 0),
        weights_are_aligned_(IsAligned(weights_) && (p.columns | p.weight_stride) % 4 == 0) {
    // Rows past the end repeat the last one.
    PROA_UNROLL for (int i = 0; i < kLeftQuads; ++i) {
      windows_[i] = RowWindow(p, std::min(top + LeftRow(i), p.rows - 1));
    }
  }

  __device__ void Fetch(int step, Stage<kRows, kColumns>& stage) const {
    if (x_is_aligned_) {
      FetchLeft<16>(step, 0, stage);
    } else {
      PROA_UNROLL_BY(1) for (int i = 0; i < 4; ++i) FetchLeft<4>(step, i, stage);
    }
    if (weights_are_aligned_) {
      FetchRight<16>(step, 0, stage);
    } else {
      PROA_UNROLL_BY(1) for (int i = 0; i < 4; ++i) FetchRight<4>(step, i, stage);
    }
  }

  /// Once the thread's own copies have arrived.
  __device__ void ApplyGate(int step, Stage<kRows, kColumns>& stage) const {
    const int term = step * kStep + LeftTerm();
    if (term >= p_.terms) return;
    Quad gates[kLeftQuads];
    PROA_UNROLL for (int i = 0; i < kLeftQuads; ++i) {
      gates[i] = Load(p_.gate + windows_[i].image * p_.terms + term, p_.terms - term);
    }
    PROA_UNROLL for (int i = 0; i < kLeftQuads; ++i) {
      Quad& own = QuadAt(&stage.left[LeftRow(i)][LeftTerm()]);
      own = own * gates[i];
    }
  }

 private:
  static constexpr int kLeftQuads = kRows * kStep / 4 / Tiling::kThreads;
  static constexpr int kRightQuads = kColumns * kStep / 4 / Tiling::kThreads;

  __device__ static int LeftRow(int i) {
    return threadIdx.x / (kStep / 4) + i * (kRows / kLeftQuads);
  }
  __device__ static int LeftTerm() { return threadIdx.x % (kStep / 4) * 4; }
  __device__ static int RightTerm(int i) {
    return threadIdx.x / (kColumns / 4) + i * (kStep / kRightQuads);
  }
  __device__ static int RightColumn() { return threadIdx.x % (kColumns / 4) * 4; }

  template <int kBytes>
  __device__ void FetchLeft(int step, int lane, Stage<kRows, kColumns>& stage) const {
    int tap = step * kStep + LeftTerm() + lane;
    const bool exists = tap < p_.terms;
    const int channel = p_.depth.Split(tap);
    const int across = p_.across.taps.Split(tap) * p_.across.dilation;
    const int down = tap * p_.down.dilation;
    PROA_UNROLL for (int i = 0; i < kLeftQuads; ++i) {
      const int pixel = exists ? windows_[i].PixelAt(p_, down, across) : -1;
      CopyAsync<kBytes>(&stage.left[LeftRow(i)][LeftTerm() + lane],
                        x_ + (pixel >= 0 ? pixel + channel : 0), pixel >= 0);
    }
  }

  template <int kBytes>
  __device__ void FetchRight(int step, int lane, Stage<kRows, kColumns>& stage) const {
    PROA_UNROLL for (int i = 0; i < kRightQuads; ++i) {
      const int term = step * kStep + RightTerm(i);
      const bool exists = term < p_.terms && column_ + lane < p_.columns;
      CopyAsync<kBytes>(&stage.right[RightTerm(i)][RightColumn() + lane],
                        weights_ + (exists ? term * p_.weight_stride + column_ + lane : 0), exists);
    }
  }

  const Product& p_;
  const float* x_;
  const float* weights_;
  int column_;
  bool x_is_aligned_;
  bool weights_are_aligned_;
  RowWindow windows_[kLeftQuads];
};

/// A thread's sums on the tensor cores. Each warp has a quarter of the tile, as 16x8 fragments.
template <int kRows, int kColumns, Math kMath>
class Sums {
 public:
  __device__ void Add(const Stage<kRows, kColumns>& stage) {
    RightFragment<kMath> right[kAcross];
    PROA_UNROLL for (int j = 0; j < kAcross; ++j) {
      right[j] = RightFragment<kMath>(
          [&](int term) { return stage.right[term + Member()][Left() + j * 8 + Group()]; });
    }
    PROA_UNROLL for (int i = 0; i < kDown; ++i) {
      const LeftFragment<kMath> left([&](int row, int term) {
        return stage.left[Top() + i * 16 + row + Group()][term + Member()];
      });
      PROA_UNROLL for (int j = 0; j < kAcross; ++j) MultiplyAdd(left, right[j], sums_[i][j]);
    }
  }

  __device__ void Spill(SumTile<kRows, kColumns>& tile) const {
    PROA_UNROLL for (int i = 0; i < kDown * 2; ++i) {
      PROA_UNROLL for (int j = 0; j < kAcross; ++j) {
        *reinterpret_cast<float2*>(
            &tile.sums[Top() + i * 8 + Group()][Left() + j * 8 + Member() * 2]) = {
            sums_[i / 2][j][i % 2 * 2], sums_[i / 2][j][i % 2 * 2 + 1]};
      }
    }
  }

 private:
  static constexpr int kDown = kRows / 2 / 16;
  static constexpr int kAcross = kColumns / 2 / 8;

  __device__ static int Top() { return threadIdx.x / kWarp / 2 * (kRows / 2); }
  __device__ static int Left() { return threadIdx.x / kWarp % 2 * (kColumns / 2); }
  __device__ static int Group() { return threadIdx.x % kWarp / 4; }
  __device__ static int Member() { return threadIdx.x % 4; }

  float sums_[kDown][kAcross][4] = {};
};

/// A thread's sums in float32: every 16th row, and every 8th quad of columns.
template <int kRows, int kColumns>
class Sums<kRows, kColumns, Math::kFp32> {
 public:
  __device__ void Add(const Stage<kRows, kColumns>& stage) {
    PROA_UNROLL for (int term = 0; term < kStep; term += 4) {
      Quad left[kDown];
      PROA_UNROLL for (int i = 0; i < kDown; ++i) left[i] = QuadAt(&stage.left[Row(i)][term]);
      PROA_UNROLL for (int k = 0; k < 4; ++k) {
        PROA_UNROLL for (int j = 0; j < kAcross; ++j) {
          const Quad right = QuadAt(&stage.right[term + k][Column(j)]);
          PROA_UNROLL for (int i = 0; i < kDown; ++i) {
            sums_[i][j] = Fma(Splat(left[i][k]), right, sums_[i][j]);
          }
        }
      }
    }
  }

  __device__ void Spill(SumTile<kRows, kColumns>& tile) const {
    PROA_UNROLL for (int i = 0; i < kDown; ++i) {
      PROA_UNROLL for (int j = 0; j < kAcross; ++j) QuadAt(&tile.sums[Row(i)][Column(j)]) =
          sums_[i][j];
    }
  }

 private:
  static constexpr int kDown = kRows / 16;
  static constexpr int kAcross = kColumns / 32;

  __device__ static int Row(int i) { return threadIdx.x / 8 + i * 16; }
  __device__ static int Column(int j) { return threadIdx.x % 8 * 4 + j * 32; }

  Quad sums_[kDown][kAcross] = {};
};

/// An operand beyond float16's range makes its sums infinite or NaN. Those are taken again, wide.
PROA_OUT_OF_LINE __device__ inline Quad WideSums(const Product& p, int item, int row, int column) {
  return PlainSums(p, item, row, column, 0, 1);
}

template <int kRows, int kColumns, Math kMath>
__device__ void Compute(const TiledProduct<kRows, kColumns, kMath>& p) {
  // As deep as the 48 KiB that every GPU gives a block allow, up to what hides the latency.
  constexpr int kStages = std::min<int>(4, 48 * 1024 / sizeof(Stage<kRows, kColumns>));
  __shared__ union {
    Stage<kRows, kColumns> stages[kStages];
    SumTile<kRows, kColumns> tile;
  } memory;

  auto item = static_cast<int>(blockIdx.x);
  const int left = p.column_tiles.Split(item) * kColumns;
  const int top = p.row_tiles.Split(item) * kRows;
  const int first = static_cast<int>(blockIdx.y) * p.steps_per_share;
  const int steps = std::min(p.steps_per_share, (p.terms + kStep - 1) / kStep - first);
  // Where the thread's quads are stored from: neighbouring threads have neighbouring ones.
  const int column = static_cast<int>(threadIdx.x) * 4 % kColumns;
  const int first_row = static_cast<int>(threadIdx.x) * 4 / kColumns;
  const ColumnWriter writer(p, item, left + column);

  const Fetcher<kRows, kColumns> fetcher(p, item, top, left);
  Sums<kRows, kColumns, kMath> sums;
  // The stage after the one that is filled is the one that is read.
  PROA_UNROLL_BY(1) for (int step = 1 - kStages, filled = 0; step < steps; ++step) {
    const int read = filled + 1 < kStages ? filled + 1 : 0;
    if (step >= 0) {
      AwaitCopies<kStages - 2>();
      if (p.gate != nullptr) fetcher.ApplyGate(first + step, memory.stages[read]);
      __syncthreads();
    }
    if (step + kStages - 1 < steps)
      fetcher.Fetch(first + step + kStages - 1, memory.stages[filled]);
    CommitCopies();
    if (step >= 0) sums.Add(memory.stages[read]);
    filled = read;
  }
  __syncthreads();
  sums.Spill(memory.tile);
  __syncthreads();

  constexpr int kQuads = kRows * kColumns / 4;
  constexpr int kRowsAtOnce = Tiling::kThreads * 4 / kColumns;
  const int rows = left + column < p.columns ? std::min(int{kRows}, p.rows - top) : 0;
  if (gridDim.y > 1) {
    for (int row = first_row; row < rows; row += kRowsAtOnce) {
      QuadAt(ShareOf(p.shares, blockIdx.y, kQuads) + row * kColumns + column) =
          QuadAt(&memory.tile.sums[row][column]);
    }
    if (!ArrivesLast(p.shares)) return;
    Quad totals[kRows / kRowsAtOnce] = {};
    PROA_UNROLL_BY(2) for (uint32_t share = 0; share < gridDim.y; ++share) {
      PROA_UNROLL for (int i = 0; i < kRows / kRowsAtOnce; ++i) {
        const int row = first_row + i * kRowsAtOnce;
        if (row < rows)
          totals[i] =
              totals[i] + LoadShare(ShareOf(p.shares, share, kQuads) + row * kColumns + column);
      }
    }
    PROA_UNROLL for (int i = 0; i < kRows / kRowsAtOnce; ++i) {
      QuadAt(&memory.tile.sums[first_row + i * kRowsAtOnce][column]) = totals[i];
    }
  }
  PROA_UNROLL_BY(1) for (int row = first_row; row < rows; row += kRowsAtOnce) {
    Quad own = QuadAt(&memory.tile.sums[row][column]);
    if (kMath == Math::kFp16 && !isfinite(own[0] + own[1] + own[2] + own[3]))
      own = WideSums(p, item, top + row, left + column);
    writer.Store(top + row, own);
  }
}

}  // namespace proa::core::cuda
