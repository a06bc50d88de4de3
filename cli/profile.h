#pragma once

#include <vector>

#include "json.h"
#include "proa/engine.h"

namespace proa::cli {

/// Each stage's cost per run, averaged over runs.
class MeanProfile {
 public:
  void Add(const std::vector<StageProfile>& run);

  Json AsJson() const;
  /// Prints the stages in their order, and then the kernels from the costliest down.
  void Print() const;

 private:
  std::vector<StageProfile> Means() const;

  /// A size that differed between runs is "*".
  std::vector<StageProfile> sums_;
  double runs_ = 0;
};

}  // namespace proa::cli
