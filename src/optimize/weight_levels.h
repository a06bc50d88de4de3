#pragma once

#include <optional>

#include "proa/tensor.h"

namespace proa::core {

/// Weights as whole multiples of a step for each output channel.
struct WeightLevels {
  /// Finds them from the float32 weights alone, to rounding. So it does not matter how a format
  /// stored them, or which scales and batch norms have been folded in since.
  static std::optional<WeightLevels> Of(const Tensor& weights);

  /// int8 if they fit, and else int16.
  Tensor levels;
  Tensor steps;
};

}  // namespace proa::core
