#pragma once

#include <cstdint>

#include "cpu/isa.h"
#include "ops/resampling.h"

namespace proa::core::cpu {

/// The first largest element of a row, where a NaN is the largest.
struct RowPeak {
  int64_t position;
  float largest;
  /// If asked for, the sum of exp(x - largest). It is 0 for a row of negative infinities.
  float total;
};

/// Functions of one row of `count` floats. The output may be the same array as the input.
struct RowRoutines {
  /// The maximum, or the sum.
  float (*reduce)(PoolKind kind, const float* x, int64_t count);
  float (*least)(const float* x, int64_t count);
  RowPeak (*peak)(const float* x, int64_t count, bool with_total);
  /// softmax(scale * x + mask). The mask may be null.
  void (*softmax)(const float* x, float scale, const float* mask, float* y, int64_t count);
  void (*layer_norm)(const float* x, const float* scale, const float* bias, float epsilon, float* y,
                     int64_t count);
};

const RowRoutines& RowsFor(Isa isa);

}  // namespace proa::core::cpu
