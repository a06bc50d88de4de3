#pragma once

#include <optional>

#include "graph/graph.h"

namespace proa::core {

/// A batch whose items never meet, so that any of them can be run apart from the others. Each value
/// either has the batch as its first axis, or does not depend on it at all.
struct SeparableBatch {
  /// None unless that can be shown of the first input's first axis.
  static std::optional<SeparableBatch> Of(const Graph& graph);

  bool IsAxisOf(const Dims& shape) const { return !shape.empty() && shape[0] == size; }
  /// How many to take at a time of `items` that would need an arena of `bytes` together.
  int64_t ItemsPerPart(int64_t items, int64_t bytes, int threads) const;

  Dim size;
  int symbol;
  // What a part's arena is kept in proportion to.
  double weight_bytes = 0;
  double bytes_per_thread = 2 << 20;
};

}  // namespace proa::core
