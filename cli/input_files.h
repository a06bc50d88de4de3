#pragma once

#include <span>
#include <string>

#include "proa/engine.h"

namespace proa::cli {

/// Reads the files of `-i [NAME=]FILE`. A `.npy` file with no name feeds the model's sole input, or
/// else the one that its stem names.
Tensors ReadInputFiles(std::span<const std::string> arguments, std::span<const TensorInfo> inputs);

}  // namespace proa::cli
