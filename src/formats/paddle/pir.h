#pragma once

#include <string_view>

#include "formats/paddle/program.h"

namespace proa::core::paddle {

/// Reads the JSON that Paddle 3 saves. An operator with no PirSignature is only counted.
Program ReadPir(std::string_view file);

}  // namespace proa::core::paddle
