#pragma once

#include <string_view>

#include "ops/builder.h"

namespace proa::core::paddle {

/// Applies the activation that an attribute of a fused operator names, if it names one.
Value Activated(GraphBuilder& b, Value x, std::string_view name);

}  // namespace proa::core::paddle
