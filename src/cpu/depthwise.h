#pragma once

#include <memory>

#include "cpu/simd/depthwise.h"

namespace proa::core::cpu {

/// A depthwise convolution's weights and bias, as DepthwiseTask takes them.
class DepthwiseWeights {
 public:
  /// `bias` may be null.
  DepthwiseWeights(Isa isa, const View& weights, const float* bias);

  const float* data() const { return static_cast<const float*>(memory_.get()); }
  /// Roughly, for all channels.
  int64_t cycles_per_pixel() const { return cycles_per_pixel_; }

 private:
  int64_t cycles_per_pixel_;
  std::shared_ptr<void> memory_;
};

}  // namespace proa::core::cpu
