#pragma once

#include "base/function_ref.h"
#include "ops/compose.h"

// Quantized arithmetic, composed from the operator set. It is done on levels: whole numbers that
// float32 tensors hold, so that the tuned kernels serve.

namespace proa::core::compose {

/// The levels that a quantizer can give, and how it picks one.
struct Quantizer {
  float lowest;
  float highest;
  Unary::Fn rounding = Unary::Fn::kRound;

  /// Throws UnsupportedError unless float32 can hold each value of this integer type.
  static Quantizer For(DType dtype);
};

/// clamp(round(x) + zero_point). The zero point is a level, and is optional.
Value NearestLevels(GraphBuilder& b, Value x, const Quantizer& quantizer, Value zero_point = {});

/// Stores levels in an integer type that can hold them. A cast back to float32 costs nothing.
Value LevelsAs(GraphBuilder& b, Value levels, DType dtype);
/// The integers less their zero point, which is optional.
Value LevelsOf(GraphBuilder& b, Value integers, Value zero_point = {});

/// Shapes one number, or one for each position on an axis of `x`, so that it broadcasts to `x`.
/// Passes on an empty Value.
Value PerTensorOrAxis(GraphBuilder& b, Value numbers, Value x, int64_t axis);
Value PerTensorOrAxis(GraphBuilder& b, const std::vector<double>& numbers, Value x, int64_t axis);

/// `product(weights)` as int32, with nothing lost to float32. The product must sum the weights
/// along `summed_axes`, which have constant sizes, each times a level. Neither exceeds 255 in size.
Value ExactSums(GraphBuilder& b, Value weights, const std::vector<int64_t>& summed_axes,
                FunctionRef<Value(Value)> product);

}  // namespace proa::core::compose
