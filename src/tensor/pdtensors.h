#pragma once

#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "proa/tensor.h"

// Paddle's serialization of a PaddleTensor, and of a list of them. All of these throw InputError.

namespace proa::core {

/// Returns up to that many of the next bytes, valid until the next call.
using ByteSource = FunctionRef<std::string_view(size_t)>;

NamedTensor ParsePaddleTensor(ByteSource source);
Tensors ParsePaddleTensors(std::string_view file);

void AppendPaddleTensor(const NamedView& tensor, std::string& to);
std::string SerializePaddleTensors(std::span<const NamedView> tensors);

}  // namespace proa::core
