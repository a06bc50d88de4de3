#pragma once

#include <filesystem>
#include <string_view>

#include "base/file.h"

namespace proa::core::onnx {

/// Where a tensor's elements are, as the model's file spells it.
struct ExternalData {
  std::string_view location;
  std::string_view offset;
  std::string_view length;
};

/// Reads exactly `size` bytes for the model at `model`. Throws ModelError for a file outside the
/// model's folder: a model must not be able to return the contents of its host's other files.
Bytes ReadExternalData(const std::filesystem::path& model, const ExternalData& where, size_t size);

}  // namespace proa::core::onnx
