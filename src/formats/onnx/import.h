#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "formats/model.h"

namespace proa::core::onnx {

/// Converts the contents of an ONNX file. The model's constants may share its memory.
Model Import(const Bytes& file);

/// Sorted.
std::vector<std::string> Operators();

}  // namespace proa::core::onnx
