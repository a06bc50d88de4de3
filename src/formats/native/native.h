#pragma once

#include <cstddef>
#include <vector>

#include "base/file.h"
#include "formats/model.h"

namespace proa::core::native {

/// The contents of a .proa file. The model's graph must be optimized.
std::vector<std::byte> Write(const Model& model);

/// Nothing in the file is trusted: each node goes through its shape rule again.
Model Read(const Bytes& file);

}  // namespace proa::core::native
