#pragma once

#include <optional>

#include "graph/op.h"

// Computes on the symbolic elements of small integer and boolean tensors, at load.

namespace proa::core {

/// The number of elements, if that is constant and small enough for symbolic ones.
std::optional<int64_t> SmallCount(const TensorType& type);

/// Whether an operator does no more than place its operands' elements.
bool OnlyMoves(const Op& op);

/// The elements of a result of `type`, if those of the operands are known and a Dim can say them.
std::optional<Dims> ComputeSizes(const Op& op, const Values& inputs, const TensorType& type);

}  // namespace proa::core
