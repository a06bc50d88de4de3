#pragma once

#include "graph/graph.h"

namespace proa::core {

/// Moves each node that gives the same in every turn of its loop to before that loop. A loop runs
/// at least once, so this never adds work.
void HoistOutOfLoops(Graph& graph);

}  // namespace proa::core
