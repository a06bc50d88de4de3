#pragma once

#include <string_view>

#include "base/file.h"
#include "proa/tensor.h"

namespace proa::core::onnx {

/// The dtype of a TensorProto.DataType. Throws UnsupportedError if proa has none.
DType ElementType(int64_t code);

/// Decodes `message`, a TensorProto within `file`.
NamedTensor ReadTensor(const Bytes& file, std::string_view message);

}  // namespace proa::core::onnx
