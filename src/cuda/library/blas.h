#pragma once

#include <cublasLt.h>

#include <array>

#include "cuda/library/support.h"
#include "cuda/table.h"

namespace proa::core::cuda {

/// Large matrix products on cuBLASLt, with the algorithm that its heuristic ranks first.
class Blas {
 public:
  /// False if the library is not installed, or has nothing for this product.
  bool Multiply(const ProaCudaProduct& product, void* workspace, cudaStream_t stream);

 private:
  struct Plan {
    /// Null if there is no algorithm.
    Owned<cublasLtMatmulDesc_t> operation;
    Owned<cublasLtMatrixLayout_t> weights;
    Owned<cublasLtMatrixLayout_t> x;
    Owned<cublasLtMatrixLayout_t> y;
    cublasLtMatmulAlgo_t algorithm;
  };

  Plan MakePlan(const ProaCudaProduct& product) const;

  Owned<cublasLtHandle_t> handle_;
  RecentlyUsed<std::array<int64_t, 5>, Plan, 128> plans_;
};

}  // namespace proa::core::cuda
