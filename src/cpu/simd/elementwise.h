#pragma once

#include "cpu/isa.h"
#include "ops/elementwise.h"

namespace proa::core::cpu {

/// Loops over `count` floats. The output may be the same array as an input.
struct ElementwiseRoutines {
  void (*unary)(const Unary& op, const float* x, float* y, int64_t count);
  void (*binary)(Binary op, const float* a, const float* b, float* y, int64_t count);
  /// Interleaves three planes that lie `plane_stride` apart.
  void (*interleave3)(const float* planes, int64_t plane_stride, float* y, int64_t count);
};

const ElementwiseRoutines& ElementwiseFor(Isa isa);

}  // namespace proa::core::cpu
