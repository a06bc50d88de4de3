#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "proa/dtype.h"

// Paddle's element types. A code is a VarType.Type, as in ProgramDesc and its `dtype` attributes.

namespace proa::core::paddle {

/// The value of a `dtype` attribute that leaves the type to the operator.
inline constexpr int64_t kUndefinedType = -1;

/// Absent if proa has no such dtype.
std::optional<DType> FindElementType(int64_t code);
/// Throws UnsupportedError if proa has no such dtype.
DType ElementType(int64_t code);

/// From PIR's name for a type in an attribute, "float32", or in a tensor's type, "0.t_f32".
std::optional<int64_t> CodeOfPirType(std::string_view name);

}  // namespace proa::core::paddle
