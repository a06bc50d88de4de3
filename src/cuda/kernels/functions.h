#pragma once

#include <numbers>

#include "cuda/kernels/quad.h"

// Unary and Binary in float32. The rare functions are one call, and not a copy in every kernel.

namespace proa::core::cuda {

/// Lets a NaN through.
__device__ inline float Clamp(float x, float low, float high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

PROA_OUT_OF_LINE __device__ inline float ApplyRare(Unary::Fn fn, float scale, float x) {
  using Fn = Unary::Fn;
  constexpr float kRootOfTwoOverPi =
      std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  switch (fn) {
    case Fn::kLeakyRelu: return x > 0 ? x : scale * x;
    case Fn::kSigmoid: return 1 / (1 + expf(-x));
    case Fn::kSwish: return x / (1 + expf(-scale * x));
    case Fn::kTanh: return tanhf(x);
    case Fn::kGelu: return x / 2 * (1 + erff(x * (1 / std::numbers::sqrt2_v<float>)));
    case Fn::kGeluTanh: return x / 2 * (1 + tanhf(kRootOfTwoOverPi * (x + 0.044715F * x * x * x)));
    case Fn::kErf: return erff(x);
    case Fn::kExp: return expf(x);
    case Fn::kLog: return logf(x);
    case Fn::kSqrt: return sqrtf(x);
    case Fn::kAbs: return fabsf(x);
    case Fn::kFloor: return floorf(x);
    case Fn::kCeil: return ceilf(x);
    case Fn::kRound: return rintf(x);
    case Fn::kRoundAway: return roundf(x);
    case Fn::kTrunc: return truncf(x);
    case Fn::kSign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case Fn::kElu: return x > 0 ? x : scale * expm1f(x);
    case Fn::kSoftplus: return fmaxf(x, 0) + log1pf(expf(-fabsf(x)));
    case Fn::kExpm1: return expm1f(x);
    case Fn::kLog1p: return log1pf(x);
    case Fn::kSin: return sinf(x);
    case Fn::kCos: return cosf(x);
    default: return x;
  }
}

__device__ inline Quad Apply(const Unary& f, const Quad& x) {
  const auto clamped = [&](float v) { return Clamp(fmaf(f.scale, v, f.offset), f.low, f.high); };
  if (f.fn == Unary::Fn::kIdentity) return x;
  if (f.fn == Unary::Fn::kClamp) return Map(x, clamped);
  if (f.fn == Unary::Fn::kGate) return Fma(x, Map(x, clamped), Splat(f.shift));
  return Map(x, [&](float v) { return ApplyRare(f.fn, f.scale, v); });
}

__device__ inline float Apply(const Unary& f, float x) {
  return f.fn > Unary::Fn::kGate ? ApplyRare(f.fn, f.scale, x) : Apply(f, Splat(x))[0];
}

PROA_OUT_OF_LINE __device__ inline float Power(float base, float exponent) {
  return powf(base, exponent);
}

__device__ inline Quad Apply(Binary::Fn fn, const Quad& a, const Quad& b) {
  using Fn = Binary::Fn;
  switch (fn) {
    case Fn::kAdd: return a + b;
    case Fn::kSub: return Zip(a, b, [](float x, float y) { return x - y; });
    case Fn::kMul: return a * b;
    case Fn::kDiv: return Zip(a, b, [](float x, float y) { return x / y; });
    case Fn::kPow: return Zip(a, b, [](float x, float y) { return Power(x, y); });
    case Fn::kMin: return Zip(a, b, [](float x, float y) { return x < y || isnan(x) ? x : y; });
    case Fn::kMax: return Zip(a, b, [](float x, float y) { return x > y || isnan(x) ? x : y; });
    default: return Zip(a, b, [](float x, float y) { return x > 0 ? x : x * y; });
  }
}

/// The bias of `count` channels. A thread can fetch it before its sums are there.
__device__ inline Quad BiasOf(const Outlet& outlet, int channel, int count) {
  return outlet.bias != nullptr ? Load(outlet.bias + channel, count) : Splat(0);
}

/// Stores `count` sums of a layer, which have their bias, at an offset of its output.
__device__ inline void Complete(const Outlet& outlet, Quad sums, int offset, int count) {
  const bool adds = outlet.residual != nullptr;
  const Quad residual = adds ? Load(outlet.residual + offset, count) : Splat(0);
  if (adds && !outlet.epilogue.residual_last) sums = sums + residual;
  sums = Apply(outlet.epilogue.activation, sums);
  if (adds && outlet.epilogue.residual_last) sums = sums + residual;
  Store(sums, outlet.y + offset, count);
}

}  // namespace proa::core::cuda
