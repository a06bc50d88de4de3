#pragma once

#include "graph/graph.h"

namespace proa::core {

/// Applies every rewrite that holds on any device. Results change by rounding at most.
void Optimize(Graph& graph);

}  // namespace proa::core
