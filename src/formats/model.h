#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "proa/engine.h"

namespace proa::core {

/// A model converted onto proa's operators.
struct Model {
  Graph graph;
  ModelInfo info;
  std::map<std::string, std::string> metadata;
  /// True for a saved engine.
  bool is_optimized = false;
};

/// Reads a model from its folder or from any one of its files. Errors name the file.
Model ReadModel(const std::filesystem::path& path);

/// `params` holds a Paddle model's weights. The result refers to neither span.
Model ReadModel(std::span<const std::byte> model, std::span<const std::byte> params);

/// The sorted operator names that each format's reader accepts, by ModelInfo::format.
std::map<std::string, std::vector<std::string>> ConvertibleOperators();

}  // namespace proa::core
