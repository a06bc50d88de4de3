#pragma once

#include "graph/graph.h"

namespace proa::core {

/// How the quantized parts of a model are computed.
enum class Quantized : uint8_t {
  kAsIntegers,
  /// For a device that has no integer kernels.
  kAsFloats,
};

/// Applies every rewrite. Results change by rounding at most.
void Optimize(Graph& graph, Quantized quantized = Quantized::kAsIntegers);

}  // namespace proa::core
