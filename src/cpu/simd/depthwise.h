#pragma once

#include "cpu/image.h"
#include "cpu/isa.h"
#include "ops/elementwise.h"
#include "ops/window.h"

namespace proa::core::cpu {

/// A region of a convolution in which each channel has a window of its own.
struct DepthwiseTask {
  Image input;
  Image output;
  Region region;
  /// With explicit padding.
  Window window;
  /// For each vector of channels, the bias and then a vector per tap.
  const float* weights;
  /// Applied only if it is cheap.
  Unary activation;
};

using DepthwiseRoutine = void (*)(const DepthwiseTask& task);

/// The routine for windows that slide along rows like this.
DepthwiseRoutine DepthwiseFor(Isa isa, const WindowAxis& x);

}  // namespace proa::core::cpu
