// Vector types, and the loops and register tiles that all routines share. Highway includes this
// once per target, so the guard toggles.
#if defined(PROA_CPU_SIMD_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PROA_CPU_SIMD_VECTORS_INL_H
#undef PROA_CPU_SIMD_VECTORS_INL_H
#else
#define PROA_CPU_SIMD_VECTORS_INL_H
#endif

#include "cpu/simd/targets.h"
// After the choice of targets.
#include <hwy/highway.h>

#include "ops/elementwise.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

inline constexpr Floats kFloats;
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);
inline constexpr int kRegisters = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;

HWY_INLINE Vector Splat(float value) { return hn::Set(kFloats, value); }

/// Access to a whole vector.
struct Whole {
  HWY_INLINE Vector Load(const float* from, float /*otherwise*/ = 0) const {
    return hn::LoadU(kFloats, from);
  }
  HWY_INLINE void Store(Vector v, float* to) const { hn::StoreU(v, kFloats, to); }
};

template <class D>
HWY_INLINE void StoreByHalves(D d, hn::Vec<D> v, float* to, size_t lanes) {
  if (lanes == hn::MaxLanes(d)) return hn::StoreU(v, d, to);
  if constexpr (hn::MaxLanes(d) > 1) {
    constexpr hn::Half<D> kHalf;
    constexpr size_t kHalfLanes = hn::MaxLanes(kHalf);
    auto rest = hn::LowerHalf(kHalf, v);
    if (lanes > kHalfLanes) {
      hn::StoreU(rest, kHalf, to);
      rest = hn::UpperHalf(kHalf, v);
      to += kHalfLanes;
      lanes -= kHalfLanes;
    }
    StoreByHalves(kHalf, rest, to, lanes);
  }
}

/// Access to the first lanes only. It touches no memory past them.
struct Partial {
  size_t lanes;

  HWY_INLINE Vector Load(const float* from) const { return hn::LoadN(kFloats, from, lanes); }
  HWY_INLINE Vector Load(const float* from, float otherwise) const {
    return hn::LoadNOr(Splat(otherwise), kFloats, from, lanes);
  }
  HWY_INLINE void Store(Vector v, float* to) const {
    // AVX2's masked store takes over ten cycles on AMD's cores.
    if constexpr (HWY_TARGET == HWY_AVX2) {
      StoreByHalves(kFloats, v, to, lanes);
    } else {
      hn::StoreN(v, kFloats, to, lanes);
    }
  }
};

/// Calls `body(index, access)` for each vector of `count` floats, the last perhaps Partial.
HWY_INLINE void ForVectors(int64_t count, const auto& body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, Whole{});
  if (i < count) body(i, Partial{static_cast<size_t>(count - i)});
}

/// The bounds come first, since x86 then passes a NaN in `x` on.
HWY_INLINE Vector Clamp(Vector x, Vector low, Vector high) {
#if HWY_ARCH_X86
  return hn::Min(high, hn::Max(low, x));
#else
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Min(high, hn::Max(low, x)));
#endif
}

/// x * factor, which must be less than 2^22 in size, rounded to even. Adding 1.5 * 2^23 leaves that
/// in the low bits.
HWY_INLINE auto NearestWords(Vector x, Vector factor) {
  constexpr hn::RebindToSigned<Floats> kWords;
  const Vector shifter = Splat(0x1.8p23F);
  return hn::Sub(hn::BitCast(kWords, hn::MulAdd(x, factor, shifter)), hn::BitCast(kWords, shifter));
}

/// Calls `use` with a clamp or a gate as a function of a vector, and does nothing for any other.
/// These need so few registers that a kernel applies them before it stores its sums.
HWY_INLINE void WithCheapActivation(const Unary& op, const auto& use) {
  const auto clamped = [&op](Vector x) PROA_VECTOR_LAMBDA {
    return Clamp(hn::MulAdd(x, Splat(op.scale), Splat(op.offset)), Splat(op.low), Splat(op.high));
  };
  if (op.fn == Unary::Fn::kClamp) {
    use(clamped);
  } else if (op.fn == Unary::Fn::kGate) {
    use([&](Vector x) PROA_VECTOR_LAMBDA { return hn::MulAdd(x, clamped(x), Splat(op.shift)); });
  }
}

/// Sums that stay in registers, provided that every loop over them is unrolled.
template <int kRows, int kColumns>
struct Tile {
  Vector at[kRows][kColumns];  // std::array's functions are not compiled for the target.

  HWY_INLINE void ForEach(const auto& body) {
    PROA_UNROLL
    for (int i = 0; i < kRows; ++i) {
      PROA_UNROLL
      for (int j = 0; j < kColumns; ++j) body(i, j, at[i][j]);
    }
  }

  HWY_INLINE void ActivateIfCheap(const Unary& op) {
    WithCheapActivation(op, [this](const auto& activation) PROA_VECTOR_LAMBDA {
      this->ForEach([&](int, int, Vector& sum) PROA_VECTOR_LAMBDA { sum = activation(sum); });
    });
  }
};

}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
