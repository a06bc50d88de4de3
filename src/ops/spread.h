#pragma once

#include "graph/op.h"

namespace proa::core {

/// The second half of a padded 3x3 convolution over an image that was enlarged by repeating its
/// pixels. The first half has multiplied each small pixel by all nine taps' weights.
///
/// Its input is [batch, height, width, 3 * 3 * channels], and its output [batch, factor * height,
/// factor * width, channels]. An optional second operand of that shape is added.
struct SpreadTaps {
  static constexpr std::string_view kName = "SpreadTaps";
  static constexpr int64_t kSide = 3;
  static constexpr int64_t kLargestFactor = 64;

  int64_t factor = 2;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const { return Format("x{}", factor); }
  void Visit(Fields& field) { field("factor", factor); }
};

}  // namespace proa::core
