#pragma once

#include "ops/compose.h"

// Ways to repeat elements, composed from the operator set.

namespace proa::core::compose {

/// Broadcasts `x` to exactly this shape. Leading axes of size 1 may overhang it.
Value Stretched(GraphBuilder& b, Value x, const Dims& shape);
/// Gives all the operands their common shape.
Values BroadcastTogether(GraphBuilder& b, Values operands);
/// Spreads each vector over a grid that has an axis for each of them.
Values Grid(GraphBuilder& b, Values vectors);
/// Follows each slice along an axis with its copies: a, b becomes a, a, b, b.
Value EachRepeated(GraphBuilder& b, Value x, int64_t axis, const Dim& count);

}  // namespace proa::core::compose
