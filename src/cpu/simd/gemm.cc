#include "cpu/simd/gemm.h"

#include <algorithm>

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

constexpr GemmRoutines kRoutines = {
    kLanes, kPanelVectors, kLoneRowVectors / kPanelVectors, kPanelRoutines<FloatArithmetic>,
    Pack,   GateRows};

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::GemmRoutines& proa::core::cpu::GemmFor(Isa isa) {
  return PROA_FOR_ISA(isa, kRoutines);
}
#endif
