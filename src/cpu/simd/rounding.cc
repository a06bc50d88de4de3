#include "cpu/simd/rounding.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/rounding.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kWords;
constexpr hn::Repartition<int16_t, Floats> kHalves;

/// Below this, the squares that were flushed to zero could matter.
constexpr float kLeastSquares = 1e-28F;

/// Copies a row's balanced terms to `to`, followed by a vector of zeros, and sums their squares.
template <bool kBalanced>
HWY_INLINE float Gather(const float* row, const RowLayout& layout, const float* balance,
                        float* to) {
  Vector even = hn::Zero(kFloats);
  Vector odd = hn::Zero(kFloats);
  for (int64_t line = 0; line < layout.lines; ++line) {
    for (int64_t run = 0; run < layout.runs; ++run) {
      const float* from = row + line * layout.line_stride + run * layout.run_stride;
      ForVectors(layout.length, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
        Vector x = access.Load(from + i);
        if constexpr (kBalanced) x = hn::Mul(x, access.Load(balance + i));
        Whole{}.Store(x, to + i);
        const Vector sum = hn::MulAdd(x, x, even);
        even = odd;
        odd = sum;
      });
      to += layout.length;
      if constexpr (kBalanced) balance += layout.length;
    }
  }
  Whole{}.Store(hn::Zero(kFloats), to);
  return hn::ReduceSum(kFloats, hn::Add(even, odd));
}

HWY_NOINLINE float StepOfUnusualRow(const float* terms, int64_t depth) {
  return std::all_of(terms, terms + depth, [](float x) { return x == 0; }) ? 0 : NAN;
}

template <bool kBalanced>
bool RoundRowsAs(const RowRounding& shared) {
  const RowRounding task = shared;  // A copy, which stores cannot change.
  constexpr int64_t kGroup = RowRounding::kGroup;
  const int64_t depth = task.layout.depth();
  const int64_t stride = RoundUp(depth, RowRounding::kPadding);
  const int64_t kept_stride = stride + RowRounding::kPadding;
  bool all_rounded = true;
  for (int64_t first = 0; first < task.count; first += kGroup) {
    const int64_t count = std::min(kGroup, task.count - first);
    std::array<float, kGroup> factors = {};
    for (int64_t i = 0; i < count; ++i) {
      float* terms = task.scratch + i * kept_stride;
      const float squares =
          Gather<kBalanced>(task.rows[first + i], task.layout, task.balance, terms);
      float& step = task.steps[first + i];
      if (HWY_LIKELY(squares >= kLeastSquares && squares < INFINITY)) {
        const hn::CappedTag<float, 1> one;
        step = hn::GetLane(hn::Sqrt(hn::Set(one, squares))) * (1 / kLeftNorm);
        factors[i] = 1 / step;
      } else {
        step = StepOfUnusualRow(terms, depth);
        all_rounded &= step == 0;
        std::fill_n(terms, depth, 0.0F);
      }
    }
    for (int64_t i = 0; i < count; ++i) {
      const float* terms = task.scratch + i * kept_stride;
      int16_t* to = task.to + (first + i) * stride;
      const Vector factor = Splat(factors[i]);
      for (int64_t k = 0; k < depth; k += 2 * kLanes) {
        hn::Store(hn::OrderedDemote2To(kHalves, NearestWords(hn::Load(kFloats, terms + k), factor),
                                       NearestWords(hn::Load(kFloats, terms + k + kLanes), factor)),
                  kHalves, to + k);
      }
    }
  }
  return all_rounded;
}

bool RoundRows(const RowRounding& task) {
  return task.balance != nullptr ? RoundRowsAs<true>(task) : RoundRowsAs<false>(task);
}

bool RoundPanel(const float* panel, int64_t depth, int64_t width, const float* factors, float* to) {
  for (int64_t column = 0; column < width; column += kLanes) {
    const auto term = [&](int64_t k) PROA_VECTOR_LAMBDA {
      const Vector weights = hn::Load(kFloats, panel + (k + 1) * width + column);
      return factors != nullptr ? hn::Mul(weights, Splat(factors[k])) : weights;
    };
    Vector largest = hn::Zero(kFloats);
    for (int64_t k = 0; k < depth; ++k) largest = hn::Max(largest, hn::Abs(term(k)));
    largest = hn::IfThenElse(hn::Eq(largest, Splat(0)), Splat(1), largest);
    const Vector inverse = hn::Div(Splat(1), largest);
    Vector squares = hn::Zero(kFloats);
    for (int64_t k = 0; k < depth; ++k) {
      const Vector x = hn::Mul(term(k), inverse);
      squares = hn::MulAdd(x, x, squares);
    }
    if (!hn::AllTrue(kFloats, hn::And(hn::Lt(largest, Splat(1e30F)), hn::IsFinite(squares))))
      return false;

    const Vector highest =
        hn::Min(Splat(INT16_MAX), hn::Div(Splat(kRightNorm), hn::Sqrt(hn::Max(squares, Splat(1)))));
    // In two steps, since a dead channel's weights can be too small for one factor.
    const auto level = [&](int64_t k) PROA_VECTOR_LAMBDA {
      return NearestWords(hn::Mul(term(k), inverse), highest);
    };
    hn::Store(hn::Load(kFloats, panel + column), kFloats, to + kBiasRow * width + column);
    hn::Store(hn::Div(largest, highest), kFloats, to + kStepRow * width + column);
    for (int64_t k = 0; k < depth; k += 2) {
      const auto low = hn::And(level(k), hn::Set(kWords, UINT16_MAX));
      const auto high = k + 1 < depth ? level(k + 1) : hn::Zero(kWords);
      hn::Store(hn::BitCast(kFloats, hn::Or(low, hn::ShiftLeft<16>(high))), kFloats,
                to + (kIntegerHeaderRows + k / 2) * width + column);
    }
  }
  return true;
}

void AddSquares(const float* panel, int64_t depth, int64_t width, float* squares) {
  for (int64_t k = 0; k < depth; ++k) {
    Vector sum = hn::Zero(kFloats);
    for (int64_t column = 0; column < width; column += kLanes) {
      const Vector weights = hn::Load(kFloats, panel + (k + 1) * width + column);
      sum = hn::MulAdd(weights, weights, sum);
    }
    squares[k] += hn::ReduceSum(kFloats, sum);
  }
}

constexpr RoundingRoutines kRoutines = {RoundRows, RoundPanel, AddSquares};

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::RoundingRoutines& proa::core::cpu::RoundingFor(Isa isa) {
  return PROA_FOR_ISA(isa, kRoutines);
}
#endif
