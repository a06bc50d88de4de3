#pragma once

#include <string_view>
#include <utility>

#include "formats/paddle/site.h"

// Ways of giving operands that several families of operators share.

namespace proa::core::paddle {

/// X and Y of an elementwise operator, with `axis` applied, so that they broadcast by NumPy's rule.
std::pair<Value, Value> AlignedOperands(Site& op, GraphBuilder& b);

/// The attributes that may list a constant's elements. Older exporters have one for each dtype.
inline constexpr std::string_view kValueLists[] = {"bool_values", "fp16_values",  "fp32_values",
                                                   "fp64_values", "int32_values", "int64_values",
                                                   "values"};

/// A constant from one of those, with the attribute `shape` if there is one.
Value ListedValues(Site& op, GraphBuilder& b, DType dtype);

/// A constant of rank 0, from a number that an attribute spells out.
Value SpelledNumber(GraphBuilder& b, std::string_view text, DType dtype);

/// X, as a vector if the attribute `flatten` is set or its rank is 0, and the axis to work along.
std::pair<Value, int64_t> OperandAndAxis(Site& op, GraphBuilder& b, std::string_view axis_name);

/// The value of a size for inputs of their declared shapes, if those fix it.
std::optional<int64_t> DeclaredSize(GraphBuilder& b, const Dim& size);

/// The same for a size that must be known at load, to which runs are then held.
/// Throws UnsupportedError if there is none.
int64_t PinnedSize(GraphBuilder& b, const Dim& size, std::string_view subject);

/// The dtype that the attribute `dtype` gives to positions.
inline DType IndexType(Site& op) { return op.Type("dtype").value_or(DType::kInt64); }

}  // namespace proa::core::paddle
