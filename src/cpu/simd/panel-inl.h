// The register tiles of every matrix product. An `Arithmetic` tells what their sums are:
//   kTerms
//   Start(product, header)            `header(row)` gives that row's vector for the sum's columns
//   Add(sum, left, right, column)     `right` points at the panel's vector for that column of sums
//   Finish(sum, product, row, header) the sum as float32, with its bias
#if defined(PROA_CPU_SIMD_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PROA_CPU_SIMD_PANEL_INL_H
#undef PROA_CPU_SIMD_PANEL_INL_H
#else
#define PROA_CPU_SIMD_PANEL_INL_H
#endif

#include <algorithm>
#include <cstring>

#include "cpu/simd/gemm.h"
#include "cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {

inline constexpr int kPanelVectors = kRegisters == 32 ? 4 : 3;

/// A lone row takes several panels at once, since it needs this many sums to hide their latency.
inline constexpr int kLoneRowVectors = RoundUp(8, kPanelVectors);

/// Into the L2 cache. The address need not exist.
HWY_INLINE void Prefetch(const float* address) { __builtin_prefetch(address, 0, 2); }

/// One of the vectors of a row, of which only the last may be partial.
template <int kVectors>
HWY_INLINE Vector LoadVector(const float* row, int index, const auto& last) {
  const float* from = row + index * kLanes;
  return index + 1 < kVectors ? Whole{}.Load(from) : last.Load(from);
}

/// `kFold` adjacent words, over and over.
template <int kFold>
HWY_INLINE Vector Repeated(const float* words) {
  if constexpr (kFold == 1) {
    return Splat(*words);
  } else if constexpr (kFold == 2) {
    double pair = 0;
    std::memcpy(&pair, words, sizeof pair);
    return hn::BitCast(kFloats, hn::Set(hn::Repartition<double, Floats>(), pair));
  } else {
    return hn::LoadDup128(kFloats, words);
  }
}

/// Adds up each `kFold` adjacent lanes of a row.
template <int kFold, int kRows, int kVectors>
HWY_INLINE auto Unfolded(const Tile<kRows, kVectors>& sums) {
  if constexpr (kFold == 1) {
    return sums;
  } else {
    Tile<kRows, (kVectors + 1) / 2> half;
    half.ForEach([&](int i, int j, Vector& sum) PROA_VECTOR_LAMBDA {
      const Vector low = sums.at[i][2 * j];
      const Vector high = sums.at[i][std::min(2 * j + 1, kVectors - 1)];
      sum = hn::Add(hn::ConcatEven(kFloats, high, low), hn::ConcatOdd(kFloats, high, low));
    });
    return Unfolded<kFold / 2>(half);
  }
}

template <class Arithmetic, int kFold = 1>
class PanelMultiplier {
 public:
  template <int kVectors = kPanelVectors>
  static void Multiply(const PanelProduct& p) {
    const int64_t in_last = p.columns.size() - (kVectors - 1) * kLanes;
    if (in_last == kLanes) {
      MultiplyRows<kVectors>(p, Whole{});
    } else if (in_last > 0) {
      MultiplyRows<kVectors>(p, Partial{static_cast<size_t>(in_last)});
    } else if constexpr (kVectors > 1) {
      Multiply<kVectors - 1>(p);
    }
  }

  static void MultiplyFolded(const PanelProduct& p) {
    const Partial last = {static_cast<size_t>(p.columns.size() % kLanes)};
    p.columns.size() * kFold <= kFoldedVectors[0] * kLanes
        ? MultiplyRows<kFoldedVectors[0]>(p, last)
        : MultiplyRows<kFoldedVectors[1]>(p, last);
  }

  static void MultiplyLoneRow(const PanelProduct& p) {
    MultiplyTile<1, kLoneRowVectors>(p, 0, Whole{});
  }

 private:
  template <int kVectors, class Last>
  static void MultiplyRows(const PanelProduct& p, Last last) {
    // As many rows as leave registers for a row of the panel and a broadcast. More than 8 would
    // spill their pointers on x86.
    constexpr int kRows = std::min(8, kRegisters * 3 / 4 / kVectors);
    static_assert(kRows <= PanelProduct::kSpareRows);
    // Sixes leave four of any power of four.
    constexpr int kFewerRows = kRows == 6 ? 4 : kRows / 2;
    int64_t row = 0;
    if (p.rows > kFewerRows) row = MultiplyTiles<kRows, kVectors>(p, row, kFewerRows, last);
    if (p.rows - row > 1) row = MultiplyTiles<kFewerRows, kVectors>(p, row, 1, last);
    if (p.rows - row > 0) MultiplyTiles<1, kVectors>(p, row, 0, last);
  }

  /// Computes whole tiles from `row` on, while more than `keep` rows remain. The last may run into
  /// the spare rows, where it repeats the same stores.
  template <int kRows, int kVectors, class Last>
  static HWY_NOINLINE int64_t MultiplyTiles(const PanelProduct& p, int64_t row, int64_t keep,
                                            Last last) {
    for (; p.rows - row > keep; row += kRows) MultiplyTile<kRows, kVectors>(p, row, last);
    return row;
  }

  template <int kRows, int kVectors, class Last>
  static HWY_INLINE void MultiplyTile(const PanelProduct& p, int64_t row, Last last) {
    constexpr int64_t kWidth = std::min(kVectors, kPanelVectors) * kLanes;
    constexpr int64_t kLine = kAlignment / sizeof(float);
    // Only a matrix with such panels can be too large for the cache.
    constexpr bool kIsWide = kFold == 1 && kVectors >= 3 && kRows > 1;
    constexpr int64_t kHeaderRows = HeaderRows(Arithmetic::kTerms);
    const int64_t panel_floats = kWidth * (p.layout.depth() + kHeaderRows);
    const auto vector_of = [&](const float* panel_row, int j) PROA_VECTOR_LAMBDA {
      return panel_row + j / kPanelVectors * panel_floats + j % kPanelVectors * kLanes;
    };
    Tile<kRows, kVectors> sums;
    if (Arithmetic::kTerms == Terms::kFloat && kFold == 1 && p.resumes) {
      sums.ForEach([&](int i, int j, Vector& sum) PROA_VECTOR_LAMBDA {
        sum = LoadVector<kVectors>(p.out[row + i] + p.columns.begin, j, last);
      });
    } else {
      sums.ForEach([&](int, int j, Vector& sum) PROA_VECTOR_LAMBDA {
        sum = Arithmetic::Start(p, [&](HeaderRow i) PROA_VECTOR_LAMBDA {
          return hn::Load(kFloats, vector_of(p.panel + i * kWidth, j));
        });
      });
    }
    if (kIsWide && p.residual != nullptr) {
      sums.ForEach([&](int i, int j, Vector&) PROA_VECTOR_LAMBDA {
        if (j * kLanes % kLine == 0) Prefetch(p.residual[row + i] + p.columns.begin + j * kLanes);
      });
    }
    const float* const* left = p.left + row;
    const auto add_terms = [&](const auto& fetch) PROA_VECTOR_LAMBDA {
      const float* panel = p.panel + (kHeaderRows - 1) * kWidth;
      for (int64_t line = 0; line < p.layout.lines; ++line) {
        for (int64_t run = 0; run < p.layout.runs; ++run) {
          int64_t k = p.layout.offset + line * p.layout.line_stride + run * p.layout.run_stride;
          for (const int64_t end = k + p.layout.length; k != end; k += kFold) {
            panel += kWidth;
            fetch(panel);
            sums.ForEach([&](int i, int j, Vector& sum) PROA_VECTOR_LAMBDA {
              sum = Arithmetic::Add(sum, Repeated<kFold>(left[i] + k), vector_of(panel, j), j);
            });
          }
        }
      }
    };
    // Each of the first few tiles fetches its own part of every row of the next panel.
    constexpr int64_t kFetchingTiles = CeilDiv(kWidth, kLine);
    if (kIsWide && p.prefetches && row < kFetchingTiles * kRows) {
      const int64_t ahead = panel_floats + row / kRows * (kWidth / kFetchingTiles);
      add_terms([ahead](const float* panel) PROA_VECTOR_LAMBDA { Prefetch(panel + ahead); });
    } else {
      add_terms([](const float*) PROA_VECTOR_LAMBDA {});
    }
    sums.ForEach([&](int own, int j, Vector& sum) PROA_VECTOR_LAMBDA {
      sum = Arithmetic::Finish(sum, p, row + own, [&](HeaderRow i) PROA_VECTOR_LAMBDA {
        return hn::Load(kFloats, vector_of(p.panel + i * kWidth, j));
      });
    });
    auto results = Unfolded<kFold>(sums);
    Store(results, p, row, last);
  }

  template <int kRows, int kVectors, class Last>
  static HWY_INLINE void Store(Tile<kRows, kVectors>& sums, const PanelProduct& p, int64_t row,
                               Last last) {
    const int64_t first = p.columns.begin;
    const auto add_residual = [&]() PROA_VECTOR_LAMBDA {
      sums.ForEach([&](int i, int j, Vector& sum) PROA_VECTOR_LAMBDA {
        sum = hn::Add(sum, LoadVector<kVectors>(p.residual[row + i] + first, j, last));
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
};

template <class Arithmetic>
inline constexpr PanelRoutines kPanelRoutines = {PanelMultiplier<Arithmetic>::template Multiply<>,
                                                 PanelMultiplier<Arithmetic>::MultiplyLoneRow};

}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
