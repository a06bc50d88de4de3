#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "ops/compose.h"
#include "ops/compose_indexing.h"
#include "ops/compose_math.h"

// What the converters of several formats spell alike.

namespace proa::core::idioms {

/// The elements of an operand that proa needs at load, such as a list of axes. Throws
/// UnsupportedError, naming its `role`, if they depend on the model's inputs.
std::vector<int64_t> ConstantInts(Value operand, std::string_view role);
std::vector<float> ConstantFloats(Value operand, std::string_view role);

Dims ToDims(const std::vector<int64_t>& sizes);
/// The axes from `first` up to, but not including, `end`.
std::vector<int64_t> AxisRange(int64_t first, int64_t end);

/// Throws ModelError unless a slice's lists are equally long.
void RequireOnePerAxis(const std::vector<int64_t>& axes, const Dims& starts, const Dims& ends,
                       const std::vector<int64_t>& steps);
/// The rows and columns of a convolution's weights, which are their last two of four axes.
std::array<int64_t, 2> FilterSize(Value weights);
/// The axes of size 1. Throws UnsupportedError if which they are depends on the run.
std::vector<int64_t> UnitAxes(Value x);
/// `x * factor` and `x + term` in the dtype of `x`, or `x` itself if that changes nothing.
Value Times(GraphBuilder& b, Value x, double factor);
Value Plus(GraphBuilder& b, Value x, double term);
Value Abs(GraphBuilder& b, Value x);
Value Reciprocal(GraphBuilder& b, Value x);
/// Combines one or more terms, from the left.
Value Accumulated(GraphBuilder& b, Binary::Fn fn, const Values& terms);
/// Either bound may be left out. The upper one wins where they cross.
Value Clipped(GraphBuilder& b, Value x, Value low, Value high);
/// A matrix whose rows are the axes before `axis`, which may equal the rank.
Value AsMatrix(GraphBuilder& b, Value x, int64_t axis);
/// Swaps the last two axes of a matrix or a batch of them. A vector stays as it is.
Value MatrixTransposed(GraphBuilder& b, Value x);

}  // namespace proa::core::idioms
