#pragma once

#include <optional>

#include "ops/builder.h"

namespace proa::core {

/// False if LevelRules would find nothing, as in most models.
bool HasLevels(const Graph& graph);

/// The least and the greatest that a float32 value can be, if it is known to be a whole number.
struct WholeRange {
  static std::optional<WholeRange> Of(Value value);

  bool IsWithin(float lowest, float highest) const { return low >= lowest && high <= highest; }

  float low;
  float high;
};

}  // namespace proa::core
