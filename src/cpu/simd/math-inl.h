// Transcendental functions of vectors, each within a few units in the last place, or 2e-7 where it
// nears 1. All pass a NaN on.
#if defined(PROA_CPU_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PROA_CPU_SIMD_MATH_INL_H
#undef PROA_CPU_SIMD_MATH_INL_H
#else
#define PROA_CPU_SIMD_MATH_INL_H
#endif

#include <numbers>

#include "cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {

/// The coefficients start with the constant one.
HWY_INLINE Vector Polynomial(Vector x, float first, auto... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Splat(first);
  } else {
    return hn::MulAdd(Polynomial(x, rest...), x, Splat(first));
  }
}

HWY_INLINE Vector Exp(Vector x) {
  // Past these bounds the result is 0 or infinite.
  x = Clamp(x, Splat(-104.0F), Splat(89.0F));
  // Adding 1.5 * 2^23 rounds to an integer.
  const Vector shifter = Splat(0x1.8p23F);
  const Vector n = hn::Sub(hn::MulAdd(x, Splat(std::numbers::log2e_v<float>), shifter), shifter);
  // ln 2 in two parts, the first so short that its product with n is exact.
  Vector r = hn::NegMulAdd(n, Splat(0.693359375F), x);
  r = hn::NegMulAdd(n, Splat(static_cast<float>(std::numbers::ln2 - 0.693359375)), r);
  // Taylor's series is within 1.7e-7 for |r| <= ln 2 / 2.
  const Vector series =
      Polynomial(r, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return hn::MulByFloorPow2(series, n);
#else
  // 2^n as two factors, since n may lie outside the exponent's range.
  const hn::RebindToSigned<Floats> integers;
  const auto power_of_two = [&](hn::Vec<decltype(integers)> exponent) PROA_VECTOR_LAMBDA {
    return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::Add(exponent, hn::Set(integers, 127))));
  };
  const auto whole = hn::ConvertInRangeTo(integers, n);
  const auto half = hn::ShiftRight<1>(whole);
  return hn::Mul(hn::Mul(series, power_of_two(half)), power_of_two(hn::Sub(whole, half)));
#endif
}

/// x * sigmoid(t).
HWY_INLINE Vector TimesSigmoid(Vector x, Vector t) {
  return hn::Div(x, hn::Add(Splat(1), Exp(hn::Neg(t))));
}

HWY_INLINE Vector Sigmoid(Vector x) { return TimesSigmoid(Splat(1), x); }

HWY_INLINE Vector Tanh(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector far = hn::Sub(Splat(1), TimesSigmoid(Splat(2), hn::Mul(size, Splat(-2))));
  // Near 0 that difference cancels, and the series takes over.
  const Vector near =
      hn::Mul(x, Polynomial(hn::Mul(x, x), 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315, 62.0F / 2835));
  return hn::IfThenElse(hn::Lt(size, Splat(0.3F)), near, hn::CopySignToAbs(far, x));
}

/// 1 - erf(x) for x >= 0, by formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Vector ErfComplement(Vector x) {
  const Vector t = hn::Div(Splat(1), hn::MulAdd(x, Splat(0.3275911F), Splat(1)));
  const Vector factor =
      Polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
  return hn::Mul(hn::Mul(factor, t), Exp(hn::Mul(x, hn::Neg(x))));
}

HWY_INLINE Vector Erf(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector near = hn::Mul(
      hn::Mul(x, Splat(2 * std::numbers::inv_sqrtpi_v<float>)),
      Polynomial(hn::Mul(x, x), 1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216, -1.0F / 1320));
  return hn::IfThenElse(hn::Lt(size, Splat(0.5F)), near,
                        hn::CopySignToAbs(hn::Sub(Splat(1), ErfComplement(size)), x));
}

/// 2^x, for x from -126 to 127. The series is the minimax one on [-0.5, 0.5].
HWY_INLINE Vector ModestExp2(Vector x) {
  const hn::RebindToSigned<Floats> integers;
  const Vector shifter = Splat(0x1.8p23F);
  const Vector shifted = hn::Add(x, shifter);
  const Vector series = Polynomial(hn::Sub(x, hn::Sub(shifted, shifter)), 1.0F, 0.693147004F,
                                   0.240222424F, 0.0555073395F, 0.00967152324F, 0.0013264718F);
  return hn::BitCast(kFloats, hn::Add(hn::BitCast(integers, series),
                                      hn::ShiftLeft<23>(hn::BitCast(integers, shifted))));
}

/// The logarithm of the normal distribution's tail is nearly a parabola, so this needs no division.
/// Its polynomial is fitted for the least error in the result, which is 1e-7. Past 6.5 the tail is
/// 0.
HWY_INLINE Vector Gelu(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector logarithm = Polynomial(size, -1.0F, -1.15114713F, -0.458915681F, -0.0532381944F,
                                      0.00797746796F, -0.00073987589F, 2.99243929e-05F);
  const Vector tail = hn::IfThenZeroElse(hn::Gt(size, Splat(6.5F)), ModestExp2(logarithm));
  return hn::Mul(x, hn::IfNegativeThenElse(x, tail, hn::Sub(Splat(1), tail)));
}

/// (1 + tanh u) / 2 is sigmoid(2 u).
HWY_INLINE Vector GeluTanh(Vector x) {
  constexpr auto kSlope = static_cast<float>(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return TimesSigmoid(x, hn::Mul(x, Polynomial(hn::Mul(x, x), kSlope, kSlope * 0.044715F)));
}

}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
