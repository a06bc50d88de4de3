#pragma once

#include <string_view>

#include "proa/dtype.h"

namespace proa::core {

/// The inverse of NameOf. Throws UnsupportedError for any other name.
DType DTypeNamed(std::string_view name);

}  // namespace proa::core
