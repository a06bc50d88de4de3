#pragma once

#include <string_view>

#include "formats/attributes.h"

// Most attributes in a Paddle program are for the framework, or for one of its back ends. The
// readers drop them, and any other that no converter reads is an error.

namespace proa::core::paddle {

/// Whether no value of this attribute can change the result of any operator.
bool IsInert(std::string_view name);

/// Whether this is a switch for one of Paddle's own fusions, and is off.
bool IsIdleFusion(std::string_view name, const Attributes::Content& content);

}  // namespace proa::core::paddle
