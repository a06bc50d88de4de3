#pragma once

#include <string_view>

#include "formats/paddle/program.h"

namespace proa::core::paddle {

/// Reads a .pdmodel or __model__ file.
Program ReadProgramDesc(std::string_view file);

/// Reads a TensorDesc message into a variable's dtype and shape.
void ReadTensorDesc(std::string_view message, Variable& variable);

}  // namespace proa::core::paddle
