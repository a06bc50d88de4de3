#pragma once

#include "graph/graph.h"

namespace proa::core {

/// Moves a softmax, and the linear layer before it, into the Peak that alone reads them. A
/// recognizer's scores, thousands for each position, are then never written.
void FusePeaks(Graph& graph);

}  // namespace proa::core
