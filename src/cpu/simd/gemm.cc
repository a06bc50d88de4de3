#include "cpu/simd/gemm.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

struct FloatArithmetic {
  static constexpr Terms kTerms = Terms::kFloat;

  static HWY_INLINE Vector Start(const PanelProduct&, const auto& header) {
    return header(kBiasRow);
  }
  static HWY_INLINE Vector Add(Vector sum, Vector left, const float* right, int) {
    return hn::MulAdd(left, hn::Load(kFloats, right), sum);
  }
  static HWY_INLINE Vector Finish(Vector sum, const PanelProduct&, int64_t, const auto&) {
    return sum;
  }
};

/// Each round moves the lowest bit of a lane's number to the top of its vector's, and vice versa.
HWY_INLINE void Transpose(Tile<1, kLanes>& square) {
  PROA_UNROLL
  for (int64_t done = 1; done < kLanes; done *= 2) {
    const Tile<1, kLanes> before = square;
    square.ForEach([&](int, int j, Vector& v) PROA_VECTOR_LAMBDA {
      const Vector low = before.at[0][2 * j % kLanes];
      const Vector high = before.at[0][2 * j % kLanes + 1];
      v = 2 * j < kLanes ? hn::ConcatEven(kFloats, high, low) : hn::ConcatOdd(kFloats, high, low);
    });
  }
}

void PackColumns(const float* from, int64_t rows, int64_t columns, int64_t column_stride,
                 float* to) {
  const int64_t width = RoundUp(columns, kLanes);
  for (int64_t left = 0; left < columns; left += kLanes) {
    for (int64_t top = 0; top < rows; top += kLanes) {
      const Partial access = {static_cast<size_t>(std::min(rows - top, kLanes))};
      Tile<1, kLanes> square;
      square.ForEach([&](int, int j, Vector& v) PROA_VECTOR_LAMBDA {
        v = left + j < columns ? access.Load(from + (left + j) * column_stride + top) : Splat(0);
      });
      Transpose(square);
      square.ForEach([&](int, int i, Vector& v) PROA_VECTOR_LAMBDA {
        if (top + i < rows) hn::Store(v, kFloats, to + (top + i) * width + left);
      });
    }
  }
}

void Pack(const float* from, int64_t rows, int64_t row_stride, int64_t columns,
          int64_t column_stride, float* to) {
  if (column_stride != 1) return PackColumns(from, rows, columns, column_stride, to);
  for (int64_t row = 0; row < rows; ++row, from += row_stride, to += RoundUp(columns, kLanes)) {
    ForVectors(columns, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
      hn::Store(access.Load(from + i), kFloats, to + i);
    });
  }
}

void ListRows(const float* first, int64_t stride, int64_t count, const float** rows) {
  constexpr hn::ScalableTag<uint64_t> kAddresses;
  constexpr int64_t kCount = hn::MaxLanes(kAddresses);
  static_assert(kCount <= PanelProduct::kSpareRows && sizeof(first) == sizeof(uint64_t));
  const auto step = hn::Set(kAddresses, stride * sizeof(float));
  auto addresses = hn::Add(hn::Set(kAddresses, reinterpret_cast<uintptr_t>(first)),
                           hn::Mul(hn::Iota(kAddresses, 0), step));
  for (int64_t i = 0; i < count; i += kCount) {
    std::memcpy(static_cast<void*>(rows + i), &addresses, sizeof addresses);
    addresses = hn::Add(addresses, hn::ShiftLeft<std::countr_zero(size_t{kCount})>(step));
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

template <size_t kIndex>
constexpr PanelRoutines kFolded = {
    PanelMultiplier<FloatArithmetic, kFolds[kIndex]>::MultiplyFolded};

constexpr GemmRoutines kRoutines = {kLanes,
                                    kPanelVectors,
                                    kLoneRowVectors / kPanelVectors,
                                    kPanelRoutines<FloatArithmetic>,
                                    {kFolded<0>, kFolded<1>},
                                    Pack,
                                    ListRows,
                                    GateRows};

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::GemmRoutines& proa::core::cpu::GemmFor(Isa isa) {
  return PROA_FOR_ISA(isa, kRoutines);
}
#endif
