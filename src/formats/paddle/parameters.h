#pragma once

#include <vector>

#include "base/file.h"
#include "formats/paddle/program.h"

namespace proa::core::paddle {

/// Reads a combined weights file (.pdiparams): a tensor for each of the program's parameters. The
/// file holds no names, so each is checked against its declaration. They may share its memory.
std::vector<Tensor> ReadParameters(const Program& program, const Bytes& file);

}  // namespace proa::core::paddle
