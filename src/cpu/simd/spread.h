#pragma once

#include "cpu/image.h"
#include "cpu/isa.h"

namespace proa::core::cpu {

/// Some columns of one output row of a SpreadTaps.
struct SpreadTask {
  Image taps;
  /// It may have no data.
  Image added;
  Image output;
  int64_t factor;
  int64_t item;
  int64_t row;
  Range columns;
};

using SpreadRoutine = void (*)(const SpreadTask& task);

SpreadRoutine SpreadFor(Isa isa);

}  // namespace proa::core::cpu
