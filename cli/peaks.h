#pragma once

#include <algorithm>

#include "proa/engine.h"

namespace proa::cli {

/// The best rates that an engine with some options reaches on this machine.
struct Peaks {
  /// Takes a fraction of a second, on a matrix product and on a pass that stays in the cache.
  static Peaks Measure(const Options& options);

  /// The least time that a stage's plain arithmetic and its bytes would take at those rates.
  double FloorOf(const StageProfile& stage) const {
    return std::max(stage.flops / flops_per_second, stage.bytes / bytes_per_second);
  }

  double flops_per_second = 0;
  double bytes_per_second = 0;
};

}  // namespace proa::cli
