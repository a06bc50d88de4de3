#include "ops/compose_math.h"

#include <cmath>

namespace proa::core::compose {
namespace {

Value Number(GraphBuilder& b, double number, Value like) { return b.Scalar(number, like.dtype()); }

Value MappedIntegers(GraphBuilder& b, Unary::Fn fn, Value x) {
  using enum Unary::Fn;
  const Value zero = Number(b, 0, x);
  const auto holds = [&](Compare::Fn test) { return Compared(b, test, x, zero); };
  switch (fn) {
    case kAbs: return Select(b, holds(Compare::Fn::kLess), Sub(b, zero, x), x);
    case kSign:
      return Sub(b, CastTo(b, holds(Compare::Fn::kGreater), x.dtype()),
                 CastTo(b, holds(Compare::Fn::kLess), x.dtype()));
    case kFloor:
    case kCeil:
    case kRound:
    case kRoundAway:
    case kTrunc: return x;
    default: Fail<UnsupportedError>("{} of {} is not supported", Unary{fn}.Details(), x.dtype());
  }
}

/// What to take from each element so that no exponential overflows: the maximum, if that is finite.
Value ShiftFor(GraphBuilder& b, Value x, const std::vector<int64_t>& axes) {
  const Value largest = Reduced(b, x, Reduce::Fn::kMax, axes, /*keep_axes=*/true);
  return Select(b, IsInf(b, largest), Number(b, 0, x), largest);
}

/// For elements of which the largest is 0. Its power is kept apart from the rest, which would be
/// lost beside that 1 if they are tiny.
Value LogOfSummedPowers(GraphBuilder& b, Value x, const std::vector<int64_t>& axes) {
  const auto sum = [&](Value terms) {
    return Reduced(b, terms, Reduce::Fn::kSum, axes, /*keep_axes=*/true);
  };
  const Value powers = Mapped(b, Unary::Fn::kExp, x);
  const Value ones = Mapped(b, Unary::Fn::kFloor, powers);
  const Value other_ones = Sub(b, sum(ones), Number(b, 1, x));
  return Mapped(b, Unary::Fn::kLog1p, Add(b, other_ones, sum(Sub(b, powers, ones))));
}

}  // namespace

Value Compared(GraphBuilder& b, Compare::Fn fn, Value x, Value y) {
  return b.Apply(Compare{fn}, {x, y});
}

Value Compared(GraphBuilder& b, Compare::Fn fn, Value x, double number) {
  return Compared(b, fn, x, Number(b, number, x));
}

Value Select(GraphBuilder& b, Value condition, Value x, Value y) {
  return b.Apply(Where{}, {condition, x, y});
}

Value And(GraphBuilder& b, Value x, Value y) { return b.Apply(Binary{Binary::Fn::kAnd}, {x, y}); }
Value Or(GraphBuilder& b, Value x, Value y) { return b.Apply(Binary{Binary::Fn::kOr}, {x, y}); }
Value Xor(GraphBuilder& b, Value x, Value y) { return b.Apply(Binary{Binary::Fn::kXor}, {x, y}); }

Value Not(GraphBuilder& b, Value x) {
  if (x.dtype() == DType::kBool) return Compared(b, Compare::Fn::kEqual, x, 0);
  // As an integer, -1 wraps around to all ones in the unsigned types too.
  return Xor(b, x, CastTo(b, b.Scalar(-1, DType::kInt64), x.dtype()));
}

Value IsNaN(GraphBuilder& b, Value x) { return Compared(b, Compare::Fn::kNotEqual, x, x); }

Value IsInf(GraphBuilder& b, Value x) {
  if (!IsFloat(x.dtype())) return Fill(b, x.shape(), 0, DType::kBool);
  return Compared(b, Compare::Fn::kEqual, Mapped(b, Unary::Fn::kAbs, x), INFINITY);
}

Value Any(GraphBuilder& b, Value x, const std::vector<int64_t>& axes, bool keep_axes) {
  return Reduced(b, CastTo(b, x, DType::kBool), Reduce::Fn::kMax, axes, keep_axes);
}

Value All(GraphBuilder& b, Value x, const std::vector<int64_t>& axes, bool keep_axes) {
  return Reduced(b, CastTo(b, x, DType::kBool), Reduce::Fn::kMin, axes, keep_axes);
}

Value Mapped(GraphBuilder& b, Unary::Fn fn, Value x) {
  return IsFloat(x.dtype()) ? b.Apply(Unary{fn}, {x}) : MappedIntegers(b, fn, x);
}

Value Power(GraphBuilder& b, Value base, Value exponent) {
  const Value wide = b.Widened(base);
  // The exponent must keep its fraction.
  const DType dtype =
      IsInteger(base.dtype()) && IsFloat(exponent.dtype()) ? DType::kFloat64 : wide.dtype();
  const Value power =
      b.Apply(Binary{Binary::Fn::kPow}, {CastTo(b, wide, dtype), CastTo(b, exponent, dtype)});
  return b.Narrowed(CastTo(b, power, wide.dtype()), base.dtype());
}

Value Elu(GraphBuilder& b, Value x, float alpha) {
  return b.Apply(Unary{.fn = Unary::Fn::kElu, .scale = alpha}, {x});
}

Value Selu(GraphBuilder& b, Value x, float alpha, float scale) {
  const Value y = Elu(b, b.Widened(x), alpha);
  return b.Narrowed(Mul(b, y, Number(b, scale, y)), x.dtype());
}

Value Celu(GraphBuilder& b, Value x, float alpha) {
  const Value wide = b.Widened(x);
  const Value unit = Number(b, alpha, wide);
  const Value curve = Mul(b, Mapped(b, Unary::Fn::kExpm1, Div(b, wide, unit)), unit);
  return b.Narrowed(Select(b, Compared(b, Compare::Fn::kGreater, wide, 0), wide, curve), x.dtype());
}

Value Mish(GraphBuilder& b, Value x) {
  return Mul(b, x, Mapped(b, Unary::Fn::kTanh, Mapped(b, Unary::Fn::kSoftplus, x)));
}

Value Softsign(GraphBuilder& b, Value x) {
  return Div(b, x, Add(b, Mapped(b, Unary::Fn::kAbs, x), Number(b, 1, x)));
}

Value Shrink(GraphBuilder& b, Value x, float threshold, float bias) {
  const Value wide = IsFloat(x.dtype()) ? b.Widened(x) : CastTo(b, x, DType::kFloat64);
  const Value step = Number(b, bias, wide);
  const Value upper = Select(b, Compared(b, Compare::Fn::kGreater, wide, threshold),
                             Sub(b, wide, step), Number(b, 0, wide));
  const Value y =
      Select(b, Compared(b, Compare::Fn::kLess, wide, -threshold), Add(b, wide, step), upper);
  return CastTo(b, y, x.dtype());
}

Value Thresholded(GraphBuilder& b, Value x, float threshold, float otherwise) {
  return Select(b, Compared(b, Compare::Fn::kGreater, b.Widened(x), threshold), x,
                Number(b, otherwise, x));
}

Value LogSumExp(GraphBuilder& b, Value x, const std::vector<int64_t>& axes, bool keep_axes) {
  const Value wide = b.Widened(x);
  const Value shift = ShiftFor(b, wide, axes);
  const Value powers = Mapped(b, Unary::Fn::kExp, Sub(b, wide, shift));
  const Value sum = Reduced(b, powers, Reduce::Fn::kSum, axes, /*keep_axes=*/true);
  const Value y = Add(b, Mapped(b, Unary::Fn::kLog, sum), shift);
  return b.Narrowed(keep_axes ? y : Squeeze(b, y, axes), x.dtype());
}

Value LogSoftmaxOver(GraphBuilder& b, Value x, int64_t axis) {
  const Value shifted = Sub(b, x, Reduced(b, x, Reduce::Fn::kMax, {axis}, /*keep_axes=*/true));
  return Sub(b, shifted, LogOfSummedPowers(b, shifted, {axis}));
}

Value Cumulated(GraphBuilder& b, Value x, Reduce::Fn fn, int64_t axis, bool exclusive,
                bool reverse) {
  return b.Apply(Cumulate{fn, NormalizeAxis(axis, x.rank()), exclusive, reverse}, {x});
}

}  // namespace proa::core::compose
