#pragma once

#include <filesystem>
#include <span>

#include "proa/export.h"
#include "proa/tensor.h"

namespace proa {

/// Reads a NumPy `.npy` or `.npz` file. The one tensor of a `.npy` file is named after the file's
/// stem. Throws InputError for a missing or damaged file.
PROA_API Tensors ReadTensors(const std::filesystem::path& path);

/// Writes the format that the extension names, and replaces an existing file atomically.
PROA_API void WriteTensors(const std::filesystem::path& path, std::span<const NamedView> tensors);

}  // namespace proa
