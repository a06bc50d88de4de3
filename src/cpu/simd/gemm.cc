#include "cpu/simd/gemm.h"

#include <algorithm>

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPanelVectors = kRegisters == 32 ? 4 : 3;

/// A lone row takes several panels at once, since it needs this many sums to hide their latency.
constexpr int kLoneRowVectors = RoundUp(8, kPanelVectors);

/// As many rows as leave registers for a row of the panel and a broadcast. More than 8 would spill
/// their pointers on x86.
constexpr int TileRows(int vectors) { return std::min(8, kRegisters * 3 / 4 / vectors); }

template <int kRows, int kVectors, class Last>
HWY_INLINE void MultiplyTile(const PanelProduct& p, int64_t row, Last last) {
  constexpr int64_t kWidth = std::min(kVectors, kPanelVectors) * kLanes;
  Tile<kRows, kVectors> sums;
  const float* panel = p.panel;
  const int64_t panel_floats = kWidth * (p.layout.depth() + 1);
  const auto weights = [&](int j) PROA_VECTOR_LAMBDA {
    return hn::Load(kFloats, panel + j / kPanelVectors * panel_floats + j % kPanelVectors * kLanes);
  };
  sums.ForEach([&](int, int j, Vector& sum) PROA_VECTOR_LAMBDA { sum = weights(j); });
  const float* const* left = p.left + row;
  for (int64_t line = 0; line < p.layout.lines; ++line) {
    for (int64_t run = 0; run < p.layout.runs; ++run) {
      int64_t k = line * p.layout.line_stride + run * p.layout.run_stride;
      for (const int64_t end = k + p.layout.length; k != end; ++k) {
        panel += kWidth;
        sums.ForEach([&](int i, int j, Vector& sum) PROA_VECTOR_LAMBDA {
          sum = hn::MulAdd(Splat(left[i][k]), weights(j), sum);
        });
      }
    }
  }

  const int64_t first = p.columns.begin;
  const auto add_residual = [&]() PROA_VECTOR_LAMBDA {
    sums.ForEach([&](int i, int j, Vector& sum) PROA_VECTOR_LAMBDA {
      const float* from = p.residual[row + i] + first + j * kLanes;
      sum = hn::Add(sum, j + 1 < kVectors ? Whole{}.Load(from) : last.Load(from));
    });
  };
  if (p.residual != nullptr && !p.epilogue->residual_last) add_residual();
  sums.ActivateIfCheap(p.epilogue->activation);
  if (p.residual != nullptr && p.epilogue->residual_last) add_residual();
  float* const* out = p.out + row;
  PROA_UNROLL
  for (int i = 0; i < kRows; ++i) {
    float* to = out[i] + first;
    PROA_UNROLL
    for (int j = 0; j + 1 < kVectors; ++j) Whole{}.Store(sums.at[i][j], to + j * kLanes);
    last.Store(sums.at[i][kVectors - 1], to + (kVectors - 1) * kLanes);
  }
}

/// Computes whole tiles from `row` on, while more than `keep` rows remain. The last may run into
/// the spare rows, where it repeats the same stores.
template <int kRows, int kVectors, class Last>
HWY_NOINLINE int64_t MultiplyTiles(const PanelProduct& p, int64_t row, int64_t keep, Last last) {
  for (; p.rows - row > keep; row += kRows) MultiplyTile<kRows, kVectors>(p, row, last);
  return row;
}

template <int kVectors, class Last>
void MultiplyRows(const PanelProduct& p, Last last) {
  constexpr int kRows = TileRows(kVectors);
  static_assert(kRows <= PanelProduct::kSpareRows);
  int64_t row = 0;
  if (p.rows > kRows / 2) row = MultiplyTiles<kRows, kVectors>(p, row, kRows / 2, last);
  if (p.rows - row > 1) row = MultiplyTiles<kRows / 2, kVectors>(p, row, 1, last);
  if (p.rows - row > 0) MultiplyTiles<1, kVectors>(p, row, 0, last);
}

template <int kVectors = kPanelVectors>
void Multiply(const PanelProduct& p) {
  const int64_t in_last = p.columns.size() - (kVectors - 1) * kLanes;
  if (in_last == kLanes) {
    MultiplyRows<kVectors>(p, Whole{});
  } else if (in_last > 0) {
    MultiplyRows<kVectors>(p, Partial{static_cast<size_t>(in_last)});
  } else if constexpr (kVectors > 1) {
    Multiply<kVectors - 1>(p);
  }
}

void MultiplyLoneRow(const PanelProduct& p) { MultiplyTile<1, kLoneRowVectors>(p, 0, Whole{}); }

void Pack(const float* from, int64_t rows, int64_t row_stride, int64_t columns,
          int64_t column_stride, float* to) {
  const int64_t width = RoundUp(columns, kLanes);
  for (int64_t row = 0; row < rows; ++row, from += row_stride, to += width) {
    if (column_stride == 1) {
      ForVectors(columns, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
        hn::Store(access.Load(from + i), kFloats, to + i);
      });
    } else {
      hn::Store(hn::Zero(kFloats), kFloats, to + width - kLanes);
      for (int64_t i = 0; i < columns; ++i) to[i] = from[i * column_stride];
    }
  }
}

void GateRows(const float** rows, int64_t count, const float* gate, int64_t length, float* to) {
  for (int64_t row = 0; row < count; ++row, to += RoundUp(length, kLanes)) {
    const float* from = std::exchange(rows[row], to);
    ForVectors(length, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
      hn::Store(hn::Mul(access.Load(from + i), access.Load(gate + i)), kFloats, to + i);
    });
  }
}

constexpr GemmRoutines kRoutines = {kLanes,     kPanelVectors,   kLoneRowVectors / kPanelVectors,
                                    Multiply<>, MultiplyLoneRow, Pack,
                                    GateRows};

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::GemmRoutines& proa::core::cpu::GemmFor(Isa isa) {
  return PROA_FOR_ISA(isa, kRoutines);
}
#endif
