#pragma once

#include <string_view>

#include "ops/compose.h"

// Comparisons, logic and numerical functions, composed from the operator set. Axes may be negative.

namespace proa::core::compose {

Value Compared(GraphBuilder& b, Compare::Fn fn, Value x, Value y);
/// With a number, converted to the dtype of `x`.
Value Compared(GraphBuilder& b, Compare::Fn fn, Value x, double number);
/// `x` where the boolean condition holds, else `y`.
Value Select(GraphBuilder& b, Value condition, Value x, Value y);

// These are logical for booleans, and work on each bit of integers.
Value And(GraphBuilder& b, Value x, Value y);
Value Or(GraphBuilder& b, Value x, Value y);
Value Xor(GraphBuilder& b, Value x, Value y);
Value Not(GraphBuilder& b, Value x);

Value IsNaN(GraphBuilder& b, Value x);
Value IsInf(GraphBuilder& b, Value x);
/// Whether any, or all, of the elements along these axes differ from zero.
Value Any(GraphBuilder& b, Value x, const std::vector<int64_t>& axes, bool keep_axes);
Value All(GraphBuilder& b, Value x, const std::vector<int64_t>& axes, bool keep_axes);

/// Takes integers too, for kAbs, kSign and the functions that round.
Value Mapped(GraphBuilder& b, Unary::Fn fn, Value x);
/// The base and the exponent may differ in dtype. The result has that of the base.
Value Power(GraphBuilder& b, Value base, Value exponent);

Value Elu(GraphBuilder& b, Value x, float alpha);
Value Selu(GraphBuilder& b, Value x, float alpha, float scale);
Value Celu(GraphBuilder& b, Value x, float alpha);
Value Mish(GraphBuilder& b, Value x);
Value Softsign(GraphBuilder& b, Value x);
/// x - bias above the threshold, x + bias below minus the threshold, and 0 between.
Value Shrink(GraphBuilder& b, Value x, float threshold, float bias);
/// x above the threshold, else `otherwise`.
Value Thresholded(GraphBuilder& b, Value x, float threshold, float otherwise = 0);

Value LogSumExp(GraphBuilder& b, Value x, const std::vector<int64_t>& axes, bool keep_axes);
Value LogSoftmaxOver(GraphBuilder& b, Value x, int64_t axis);
Value Cumulated(GraphBuilder& b, Value x, Reduce::Fn fn, int64_t axis, bool exclusive = false,
                bool reverse = false);
/// NumPy's einsum, with ellipses, diagonals, broadcasting and an implied result.
Value Einsum(GraphBuilder& b, std::string_view equation, const Values& operands);

}  // namespace proa::core::compose
