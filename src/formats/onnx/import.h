#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "formats/model.h"

namespace proa::core::onnx {

/// Converts the contents of an ONNX file. The model's constants may share its memory. External data
/// is looked for beside `path`, which is empty for a model in memory.
Model Import(const Bytes& file, const std::filesystem::path& path);

/// Sorted.
std::vector<std::string> Operators();

}  // namespace proa::core::onnx
