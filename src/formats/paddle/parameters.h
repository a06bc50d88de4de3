#pragma once

#include <vector>

#include "base/file.h"
#include "formats/paddle/program.h"

namespace proa::core::paddle {

/// Reads a combined weights file (.pdiparams): a tensor for each of the program's parameters. The
/// file holds no names, so each is checked against its declaration. They may share its memory.
std::vector<Tensor> ReadParameters(const Program& program, const Bytes& file);

/// The same from Paddle 1.x's file per variable, beside the program's file.
std::vector<Tensor> ReadSeparateParameters(const Program& program,
                                           const std::filesystem::path& file);

}  // namespace proa::core::paddle
