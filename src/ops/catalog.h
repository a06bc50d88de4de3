#pragma once

#include <span>
#include <string_view>

#include "graph/op.h"

namespace proa::core {

/// Each of proa's own operators, with its default attributes.
std::span<const Op> OperatorSet();

// Families that list their own operators.
std::vector<Op> ControlOperators();
std::vector<Op> VisionOperators();
std::vector<Op> SequenceOperators();

/// Null if there is none of that name.
const Op* FindOperator(std::string_view name);

}  // namespace proa::core
