#pragma once

#include <cstdint>

#include "cpu/isa.h"
#include "ops/resampling.h"

namespace proa::core::cpu {

/// Functions of one row of `count` floats. The output may be the same array as the input.
struct RowRoutines {
  /// The maximum, or the sum.
  float (*reduce)(PoolKind kind, const float* x, int64_t count);
  /// softmax(scale * x + mask). The mask may be null.
  void (*softmax)(const float* x, float scale, const float* mask, float* y, int64_t count);
  void (*layer_norm)(const float* x, const float* scale, const float* bias, float epsilon, float* y,
                     int64_t count);
};

const RowRoutines& RowsFor(Isa isa);

}  // namespace proa::core::cpu
