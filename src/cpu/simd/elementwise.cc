#include "cpu/simd/elementwise.h"

#include <array>
#include <cmath>
#include <cstring>

#include "cpu/simd/targets.h"
#include "ops/scalars.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/elementwise.cc"
#include <hwy/foreach_target.h>

// After foreach_target.h, so that it is compiled for each target.
#include <hwy/contrib/math/math-inl.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

/// `fast` in the lanes where that is `valid`, and the reference's answer in any others.
HWY_INLINE Vector Patched(const Unary& op, Vector x, hn::Mask<Floats> valid, Vector fast) {
  if (HWY_LIKELY(hn::AllTrue(kFloats, valid))) return fast;
  std::array<float, kLanes> lanes;
  Whole{}.Store(x, lanes.data());
  for (float& lane : lanes) lane = static_cast<float>(op(lane));
  return hn::IfThenElse(valid, fast, Whole{}.Load(lanes.data()));
}

/// Highway's sine and cosine are accurate this far.
HWY_INLINE hn::Mask<Floats> IsModestAngle(Vector x) { return hn::Le(hn::Abs(x), Splat(39000)); }

void ApplyUnary(const Unary& unary, const float* x, float* y, int64_t count) {
  const Unary op = unary;  // A copy, which stores through `y` cannot change.
  const auto map = [=](const auto& f) PROA_VECTOR_LAMBDA {
    ForVectors(count, [&](int64_t i, auto access)
                          PROA_VECTOR_LAMBDA { access.Store(f(access.Load(x + i)), y + i); });
  };
  const Vector scale = Splat(op.scale);
  using enum Unary::Fn;
  switch (op.fn) {
    case kIdentity:
      if (x != y) std::memcpy(y, x, count * sizeof(float));
      return;
    case kClamp:
    case kGate: return WithCheapActivation(op, map);
    case kLeakyRelu:
      return map([&](Vector v) PROA_VECTOR_LAMBDA {
        return hn::IfNegativeThenElse(v, hn::Mul(v, scale), v);
      });
    case kSigmoid: return map([](Vector v) PROA_VECTOR_LAMBDA { return Sigmoid(v); });
    case kSwish:
      return map([&](Vector v) PROA_VECTOR_LAMBDA { return TimesSigmoid(v, hn::Mul(v, scale)); });
    case kTanh: return map([](Vector v) PROA_VECTOR_LAMBDA { return Tanh(v); });
    case kGelu: return map([](Vector v) PROA_VECTOR_LAMBDA { return Gelu(v); });
    case kGeluTanh: return map([](Vector v) PROA_VECTOR_LAMBDA { return GeluTanh(v); });
    case kErf: return map([](Vector v) PROA_VECTOR_LAMBDA { return Erf(v); });
    case kExp: return map([](Vector v) PROA_VECTOR_LAMBDA { return Exp(v); });
    case kSqrt: return map([](Vector v) PROA_VECTOR_LAMBDA { return hn::Sqrt(v); });
    case kAbs: return map([](Vector v) PROA_VECTOR_LAMBDA { return hn::Abs(v); });
    case kFloor: return map([](Vector v) PROA_VECTOR_LAMBDA { return hn::Floor(v); });
    case kCeil: return map([](Vector v) PROA_VECTOR_LAMBDA { return hn::Ceil(v); });
    case kRound: return map([](Vector v) PROA_VECTOR_LAMBDA { return hn::Round(v); });
    case kRoundAway:
      return map([](Vector v) PROA_VECTOR_LAMBDA {
        // With a whole half, the float just below 0.5 would be carried up to 1.
        return hn::Trunc(hn::Add(v, hn::CopySignToAbs(Splat(0x1.fffffep-2F), v)));
      });
    case kTrunc: return map([](Vector v) PROA_VECTOR_LAMBDA { return hn::Trunc(v); });
    case kElu:
      return map([&](Vector v) PROA_VECTOR_LAMBDA {
        // Below -20 the exponential is lost beside 1.
        const Vector curve = hn::Expm1(kFloats, Clamp(v, Splat(-20), Splat(0)));
        return hn::IfThenElse(hn::Lt(v, Splat(0)), hn::Mul(curve, scale), v);
      });
    case kSoftplus:
      return map([](Vector v) PROA_VECTOR_LAMBDA {
        const Vector rest = hn::Log1p(kFloats, Exp(hn::Neg(hn::Abs(v))));
        return hn::IfThenElse(hn::Lt(v, Splat(0)), rest, hn::Add(rest, v));
      });
    case kLog:
      return map([&](Vector v) PROA_VECTOR_LAMBDA {
        return Patched(op, v, hn::And(hn::Gt(v, Splat(0)), hn::IsFinite(v)), hn::Log(kFloats, v));
      });
    case kSin:
      return map([&](Vector v) PROA_VECTOR_LAMBDA {
        return Patched(op, v, IsModestAngle(v), hn::Sin(kFloats, v));
      });
    case kCos:
      return map([&](Vector v) PROA_VECTOR_LAMBDA {
        return Patched(op, v, IsModestAngle(v), hn::Cos(kFloats, v));
      });
    default:
      for (int64_t i = 0; i < count; ++i) y[i] = static_cast<float>(op(x[i]));
  }
}

void ApplyBinary(Binary op, const float* a, const float* b, float* y, int64_t count) {
  const auto zip = [=](const auto& f) PROA_VECTOR_LAMBDA {
    ForVectors(count, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
      access.Store(f(access.Load(a + i), access.Load(b + i)), y + i);
    });
  };
  using enum Binary::Fn;
  switch (op.fn) {
    case kAdd: return zip([](Vector u, Vector v) PROA_VECTOR_LAMBDA { return hn::Add(u, v); });
    case kSub: return zip([](Vector u, Vector v) PROA_VECTOR_LAMBDA { return hn::Sub(u, v); });
    case kMul: return zip([](Vector u, Vector v) PROA_VECTOR_LAMBDA { return hn::Mul(u, v); });
    case kDiv: return zip([](Vector u, Vector v) PROA_VECTOR_LAMBDA { return hn::Div(u, v); });
    case kMin:
      return zip([](Vector u, Vector v) PROA_VECTOR_LAMBDA {
        return hn::IfThenElse(hn::Or(hn::Lt(u, v), hn::IsNaN(u)), u, v);
      });
    case kMax:
      return zip([](Vector u, Vector v) PROA_VECTOR_LAMBDA {
        return hn::IfThenElse(hn::Or(hn::Gt(u, v), hn::IsNaN(u)), u, v);
      });
    case kPRelu:
      return zip([](Vector u, Vector v) PROA_VECTOR_LAMBDA {
        return hn::IfThenElse(hn::Gt(u, hn::Zero(kFloats)), u, hn::Mul(u, v));
      });
    case kPow:
      for (int64_t i = 0; i < count; ++i) y[i] = std::pow(a[i], b[i]);
      return;
    default:
      for (int64_t i = 0; i < count; ++i) y[i] = Combined(op.fn, a[i], b[i]);
  }
}

void Interleave3(const float* planes, int64_t plane_stride, float* y, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const float* x = planes + i;
    hn::StoreInterleaved3(Whole{}.Load(x), Whole{}.Load(x + plane_stride),
                          Whole{}.Load(x + 2 * plane_stride), kFloats, y + 3 * i);
  }
  for (; i < count; ++i) {
    for (int64_t plane = 0; plane < 3; ++plane) y[3 * i + plane] = planes[plane * plane_stride + i];
  }
}

constexpr ElementwiseRoutines kRoutines = {ApplyUnary, ApplyBinary, Interleave3};

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::ElementwiseRoutines& proa::core::cpu::ElementwiseFor(Isa isa) {
  return PROA_FOR_ISA(isa, kRoutines);
}
#endif
