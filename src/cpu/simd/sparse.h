#pragma once

#include <cstdint>

#include "base/workers.h"
#include "cpu/isa.h"
#include "ops/sequence.h"

namespace proa::core::cpu {

/// The operands of SparseMatMul. `dense` and `out` have `width` columns.
struct SparseProduct {
  Sequences entries;
  const int32_t* indices;
  const float* values;
  const float* dense;
  float* out;
  int64_t width;
};

struct SparseRoutines {
  /// The most columns that `multiply` takes at once.
  int64_t block_columns;

  bool (*all_below)(const int32_t* indices, int64_t count, int64_t limit);
  void (*multiply)(const SparseProduct& product, Range rows, Range columns);
};

const SparseRoutines& SparseFor(Isa isa);

}  // namespace proa::core::cpu
