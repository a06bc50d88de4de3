#pragma once

#include <vector>

#include "json.h"
#include "peaks.h"

namespace proa::cli {

struct Cost : StageProfile {
  double floor_seconds = 0;
};

/// Each stage's cost per run, averaged over runs.
class MeanProfile {
 public:
  explicit MeanProfile(const Peaks& peaks) : peaks_(peaks) {}

  void Add(const std::vector<StageProfile>& run);

  Json AsJson() const;
  /// Prints the stages in their order, and then the kernels from the costliest down.
  void Print() const;

 private:
  std::vector<Cost> Means() const;

  Peaks peaks_;
  /// A size that differed between runs is "*".
  std::vector<Cost> sums_;
  double runs_ = 0;
};

}  // namespace proa::cli
