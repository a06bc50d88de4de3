#pragma once

#include <filesystem>
#include <span>

#include <iosfwd>
#include "proa/export.h"
#include "proa/tensor.h"

namespace proa {

/// Reads a NumPy `.npy` or `.npz` file, or a `.pdtensors` file, which is Paddle's list of
/// PaddleTensors. The one tensor of a `.npy` file is named after the file's stem. In a `.npz` file,
/// the arrays `x@lod0`, `x@lod1` and so on are the LoD of `x`. Throws InputError for a missing or
/// damaged file.
PROA_API Tensors ReadTensors(const std::filesystem::path& path);

/// Writes the format that the extension names, and replaces an existing file atomically.
PROA_API void WriteTensors(const std::filesystem::path& path, std::span<const NamedView> tensors);

/// One PaddleTensor, byte for byte as Paddle serializes it. Reading takes no more from the stream
/// than that. Both throw InputError if the stream fails.
PROA_API NamedTensor ReadTensor(std::istream& stream);
PROA_API void WriteTensor(std::ostream& stream, const NamedView& tensor);

/// Writes any other file as those are written: an existing one is replaced atomically.
PROA_API void WriteFile(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace proa
