#include "cpu/simd/rows.h"

#include <cmath>

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/rows.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

/// `v` in the lanes that `access` covers, and `otherwise` in the rest.
HWY_INLINE Vector Keep(Whole, Vector v, float) { return v; }
HWY_INLINE Vector Keep(Partial access, Vector v, float otherwise) {
  return hn::IfThenElse(hn::FirstN(kFloats, access.lanes), v, Splat(otherwise));
}

/// Combines `term(index, access)` over a row, in four independent chains to hide their latency.
HWY_INLINE Vector Fold(int64_t count, float identity, const auto& combine, const auto& term) {
  Tile<1, 4> chains;
  chains.ForEach([&](int, int, Vector& chain) PROA_VECTOR_LAMBDA { chain = Splat(identity); });
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    chains.ForEach([&](int, int j, Vector& chain) PROA_VECTOR_LAMBDA {
      chain = combine(chain, term(i + j * kLanes, Whole{}));
    });
  }
  const auto& [a, b, c, d] = chains.at[0];
  Vector result = combine(combine(a, b), combine(c, d));
  ForVectors(count - i, [&](int64_t j, auto access) PROA_VECTOR_LAMBDA {
    result = combine(result, Keep(access, term(i + j, access), identity));
  });
  return result;
}

HWY_INLINE float SumOf(int64_t count, const auto& term) {
  const auto add = [](Vector a, Vector b) PROA_VECTOR_LAMBDA { return hn::Add(a, b); };
  return hn::ReduceSum(kFloats, Fold(count, 0, add, term));
}

HWY_INLINE float MaxOf(int64_t count, const auto& term) {
  const auto max = [](Vector a, Vector b) PROA_VECTOR_LAMBDA { return hn::Max(b, a); };
  return hn::ReduceMax(kFloats, Fold(count, -INFINITY, max, term));
}

float ReduceRow(PoolKind kind, const float* x, int64_t count) {
  const auto element = [x](int64_t i, auto access)
                           PROA_VECTOR_LAMBDA { return access.Load(x + i); };
  return kind == PoolKind::kMax ? MaxOf(count, element) : SumOf(count, element);
}

float LeastOfRow(const float* x, int64_t count) {
  return -MaxOf(count, [x](int64_t i, auto access)
                           PROA_VECTOR_LAMBDA { return hn::Neg(access.Load(x + i)); });
}

/// The first element for which `test` holds, or `count`.
HWY_INLINE int64_t Find(const float* x, int64_t count, const auto& test) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const intptr_t lane = hn::FindFirstTrue(kFloats, test(Whole{}.Load(x + i)));
    if (lane >= 0) return i + lane;
  }
  if (i == count) return count;
  const intptr_t lane =
      hn::FindFirstTrue(kFloats, test(Partial{static_cast<size_t>(count - i)}.Load(x + i)));
  return lane >= 0 ? std::min<int64_t>(i + lane, count) : count;
}

RowPeak PeakOfRow(const float* x, int64_t count, bool with_total) {
  const int64_t nan = Find(x, count, [](Vector v) PROA_VECTOR_LAMBDA { return hn::IsNaN(v); });
  if (nan < count) return {nan, NAN, NAN};
  const float largest = ReduceRow(PoolKind::kMax, x, count);
  RowPeak peak = {
      Find(x, count, [&](Vector v) PROA_VECTOR_LAMBDA { return hn::Eq(v, Splat(largest)); }),
      largest, 0};
  if (!with_total || largest == -INFINITY) return peak;
  peak.total = SumOf(count, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
    return Exp(hn::Sub(access.Load(x + i), Splat(largest)));
  });
  return peak;
}

void SoftmaxRow(const float* x, float scale, const float* mask, float* y, int64_t count) {
  if (mask != nullptr || scale != 1) {
    ForVectors(count, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
      const Vector added = mask != nullptr ? access.Load(mask + i) : hn::Zero(kFloats);
      access.Store(hn::MulAdd(access.Load(x + i), Splat(scale), added), y + i);
    });
    x = y;
  }
  const Vector largest = Splat(ReduceRow(PoolKind::kMax, x, count));
  const float total = SumOf(count, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
    const Vector power = Exp(hn::Sub(access.Load(x + i), largest));
    access.Store(power, y + i);
    return power;
  });
  const Vector factor = Splat(1 / total);
  ForVectors(count, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
    access.Store(hn::Mul(access.Load(y + i), factor), y + i);
  });
}

void LayerNormRow(const float* x, const float* scale, const float* bias, float epsilon, float* y,
                  int64_t count) {
  const auto size = static_cast<float>(count);
  const Vector mean = Splat(ReduceRow(PoolKind::kAverage, x, count) / size);
  const float squares = SumOf(count, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
    const Vector centered = hn::Sub(access.Load(x + i), mean);
    return hn::Mul(centered, centered);
  });
  const Vector factor = Splat(1 / std::sqrt(squares / size + epsilon));
  ForVectors(count, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
    const Vector normalized = hn::Mul(hn::Sub(access.Load(x + i), mean), factor);
    access.Store(hn::MulAdd(normalized, access.Load(scale + i), access.Load(bias + i)), y + i);
  });
}

constexpr RowRoutines kRoutines = {ReduceRow, LeastOfRow, PeakOfRow, SoftmaxRow, LayerNormRow};

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::RowRoutines& proa::core::cpu::RowsFor(Isa isa) {
  return PROA_FOR_ISA(isa, kRoutines);
}
#endif
