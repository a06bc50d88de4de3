#pragma once

#include <filesystem>

#include "base/file.h"
#include "formats/model.h"

// Only the oldest layout, `__model__.nb`, keeps its weights apart.

namespace proa::core::paddle::lite {

/// Converts the contents of the file at `path`, beside which any other files are.
Model Import(const Bytes& model, const std::filesystem::path& path);

/// `params` is empty, or holds a `param.nb`.
Model Import(const Bytes& model, const Bytes& params);

}  // namespace proa::core::paddle::lite
