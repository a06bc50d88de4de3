#pragma once

#include "ops/builder.h"

// Normalizations of tensors [batch, ..., channels].

namespace proa::core {

/// The mean and the variance of each batch item and channel, each [batch, 1, ..., 1, channels].
struct Moments {
  static constexpr std::string_view kName = "Moments";

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call& call) const;
};

namespace compose {

/// Normalizes each group of adjacent channels of each batch item. Instance norm has a group per
/// channel. `scale` and `bias` are optional, and have an element per channel.
Value GroupNorm(GraphBuilder& b, Value x, const Dim& groups, Value scale, Value bias,
                float epsilon);

/// x / (bias + factor * s) ^ exponent, where s is the sum of squares over `size` channels.
struct LocalResponse {
  int64_t size;
  float bias;
  float factor;
  float exponent;
};

Value LocalResponseNorm(GraphBuilder& b, Value x, const LocalResponse& response);

}  // namespace compose
}  // namespace proa::core
