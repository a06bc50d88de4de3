#pragma once

#include <span>
#include <string>
#include <string_view>

#include "proa/tensor.h"

namespace proa::core {

inline constexpr std::string_view kZipMagic = "PK";

/// Reads a zip archive of `.npy` files, stored or deflated. Throws InputError.
Tensors ParseNpz(std::string_view file);

/// The contents of an uncompressed `.npz` file, as `numpy.savez` writes.
std::string SerializeNpz(std::span<const NamedView> tensors);

}  // namespace proa::core
