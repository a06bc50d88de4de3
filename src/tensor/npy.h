#pragma once

#include <string>
#include <string_view>

#include "proa/tensor.h"

namespace proa::core {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Reads versions 1 to 3 of NumPy's `.npy` format, in either axis order and byte order. Throws
/// InputError.
Tensor ParseNpy(std::string_view file);

/// The contents of a `.npy` file, row-major and little-endian.
std::string SerializeNpy(const TensorView& view);

}  // namespace proa::core
