#pragma once

#include <optional>

#include "graph/pattern.h"
#include "ops/elementwise.h"

// The vocabulary in which rules spell the arithmetic that they look for.

namespace proa::core {

/// A float32 constant.
Pattern AnyConstant();
/// A float32 constant of one element.
Pattern AnyNumber();
/// The same, with this value to the precision that exporters write.
Pattern Number(double value);

Pattern Applied(Unary::Fn fn, const Pattern& x);
Pattern Applied(Binary::Fn fn, const Pattern& a, const Pattern& b);

inline Pattern operator+(const Pattern& a, const Pattern& b) {
  return Applied(Binary::Fn::kAdd, a, b);
}
inline Pattern operator-(const Pattern& a, const Pattern& b) {
  return Applied(Binary::Fn::kSub, a, b);
}
inline Pattern operator*(const Pattern& a, const Pattern& b) {
  return Applied(Binary::Fn::kMul, a, b);
}
inline Pattern operator/(const Pattern& a, const Pattern& b) {
  return Applied(Binary::Fn::kDiv, a, b);
}

/// The element of a constant that AnyNumber matched.
float NumberIn(Value constant);

/// `scale * x + shift`, with finite numbers and a scale other than 0.
struct ScalarAffine {
  Value x;
  float scale = 1;
  float shift = 0;
};

/// `value` as such a map, if it is the sum, difference, product or quotient of a tensor and a
/// number.
std::optional<ScalarAffine> AsScalarAffine(Value value);

/// Whether `operand` is a finite constant that varies only along the last axis of `x`, and leaves
/// the shape of `x` as it is when they broadcast.
bool IsPerChannel(Value operand, Value x);

}  // namespace proa::core
