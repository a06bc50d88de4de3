#pragma once

#include <string_view>

#include "base/file.h"
#include "proa/engine.h"

namespace proa::core {

/// The tensor whose little-endian elements are `stored`, a part of `file`. It may take that memory
/// over, with the four bytes of header before it, so neither can be read again. Throws ModelError,
/// before allocating, unless the shape takes exactly those bytes.
Tensor StoredTensor(const Bytes& file, std::string_view stored, DType dtype, Shape shape);

/// The bytes that a shape from a file takes. Throws ModelError if no tensor can have it.
size_t StoredSize(DType dtype, const Shape& shape);

inline void CountParameters(const Tensor& tensor, ModelInfo& info) {
  info.parameters += tensor.size();
  info.parameter_bytes += static_cast<int64_t>(tensor.bytes());
}

}  // namespace proa::core
