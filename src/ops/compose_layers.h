#pragma once

#include "ops/compose.h"
#include "ops/window.h"

// Convolutions of tensors [batch, ..., channels], with any number of spatial axes between. All are
// composed of layers on images, or of products, so that they run on those kernels.

namespace proa::core::compose {

struct Filters {
  /// [outputs, inputs / groups, taps...], or [inputs, outputs / groups, taps...] if transposed.
  Value weights;
  /// Optional.
  Value bias;
  int64_t groups = 1;
  /// One for each spatial axis.
  Windows windows;
  /// As in Conv.
  bool exact = false;
};

/// The sizes of the weights' spatial axes. Throws UnsupportedError if they vary.
std::vector<int64_t> TapCounts(Value weights);

Value Convolved(GraphBuilder& b, Value x, const Filters& filters);

/// A run of positions along an axis.
struct Crop {
  Dim start;
  Dim size;
};

/// One crop for each spatial axis takes the place of the windows' padding. Where it reaches past
/// what the input spreads to, the result is the bias.
Value ConvolvedTransposed(GraphBuilder& b, Value x, const Filters& filters,
                          const std::vector<Crop>& crops);

/// Where a deformable convolution moves its taps to.
struct Deformation {
  /// [batch, rows, columns, groups * taps * 2], in pixels down and then across.
  Value offsets;
  /// Optional: [batch, rows, columns, groups * taps], which multiply the samples.
  Value factors;
  /// Adjacent input channels share their offsets in this many groups.
  int64_t groups = 1;
};

/// For images only.
Value ConvolvedDeformed(GraphBuilder& b, Value x, const Filters& filters,
                        const Deformation& deformation);

}  // namespace proa::core::compose
