#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "base/file.h"

// Symbolic links are never resolved: in a download cache each file of a model is a link into a
// store of blobs, and only the links lie side by side under their proper names.

namespace proa::core {

/// The ONNX file or Paddle program that a path means: the path is that file, another of the model's
/// files, or their folder. Errors name the path at fault.
std::filesystem::path LocateModel(const std::filesystem::path& path);

/// Where a Paddle program's combined weights are, or else would be.
std::filesystem::path WeightsOf(const std::filesystem::path& program);

struct PaddleFiles {
  std::filesystem::path program;
  std::filesystem::path weights;
};

/// The only model and the only .pdiparams file of a folder belong together, whatever their names.
std::optional<PaddleFiles> SolePairBeside(const std::filesystem::path& file);

/// Whether a file of this name lies beside `path`. The name may come from a model: it is compared
/// with the folder's listing, and never opened.
bool HasSibling(const std::filesystem::path& path, std::string_view name);

/// The real path of a file that a model names. Throws ModelError unless it is within the model's
/// folder, and std::system_error if it is not there.
std::filesystem::path FileOfModel(const std::filesystem::path& model, std::string_view name);

/// ReadFile, throwing ModelError.
Bytes ReadModelFile(const std::filesystem::path& path, size_t limit = SIZE_MAX);

}  // namespace proa::core
