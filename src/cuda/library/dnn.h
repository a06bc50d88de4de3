#pragma once

#include <vector>

#include "cuda/library/support.h"
#include "cuda/table.h"

struct cudnnContext;

namespace proa::core::cuda {

/// Large convolutions on cuDNN, with the first engine of its heuristic that repeats bit for bit,
/// keeps the precision, and needs no compiling.
class Dnn {
 public:
  /// False if the library is not installed, or has no such engine.
  bool Convolve(const ProaCudaConvolution& convolution, void* workspace, cudaStream_t stream);

 private:
  /// An execution plan, after the descriptors that it was made from. Empty if there is no engine.
  using Plan = std::vector<std::shared_ptr<void>>;

  Plan MakePlan(const ProaCudaConvolution::Geometry& geometry) const;

  std::shared_ptr<cudnnContext> handle_;
  RecentlyUsed<ProaCudaConvolution::Geometry, Plan, 128> plans_;
};

}  // namespace proa::core::cuda
