#include "cuda/library/blas.h"

namespace proa::core::cuda {
namespace {

struct Functions {
  void* library;
  PROA_IMPORT(cublasLtCreate);
  PROA_IMPORT(cublasLtDestroy);
  PROA_IMPORT(cublasLtGetStatusString);
  PROA_IMPORT(cublasLtMatmul);
  PROA_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  PROA_IMPORT(cublasLtMatmulDescCreate);
  PROA_IMPORT(cublasLtMatmulDescDestroy);
  PROA_IMPORT(cublasLtMatmulDescSetAttribute);
  PROA_IMPORT(cublasLtMatmulPreferenceCreate);
  PROA_IMPORT(cublasLtMatmulPreferenceDestroy);
  PROA_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  PROA_IMPORT(cublasLtMatrixLayoutCreate);
  PROA_IMPORT(cublasLtMatrixLayoutDestroy);
};

const Functions* Library() {
  static const auto* const functions =
      OpenLibrary<Functions>("libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR));
  return functions;
}

void Check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string("cuBLASLt: ") + Library()->cublasLtGetStatusString(status));
}

template <class T>
void Set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name, T value) {
  Check(Library()->cublasLtMatmulDescSetAttribute(operation, name, static_cast<const void*>(&value),
                                                  sizeof(T)));
}

/// cuBLAS is column-major, so it sees the transpose of a row-major matrix.
Owned<cublasLtMatrixLayout_t> Transposed(int64_t rows, int64_t columns) {
  cublasLtMatrixLayout_t layout = nullptr;
  Check(Library()->cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, columns, rows, columns));
  return {layout, Library()->cublasLtMatrixLayoutDestroy};
}

}  // namespace

// The product is taken as y' = weights' . x', which also makes the bias a column, as cuBLAS wants.
Blas::Plan Blas::MakePlan(const ProaCudaProduct& product) const {
  const Functions& lt = *Library();
  cublasLtMatmulDesc_t operation = nullptr;
  Check(lt.cublasLtMatmulDescCreate(
      &operation, product.tf32 != 0 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
      CUDA_R_32F));
  Plan plan = {{operation, lt.cublasLtMatmulDescDestroy},
               Transposed(product.terms, product.columns),
               Transposed(product.rows, product.terms),
               Transposed(product.rows, product.columns),
               {}};
  if (product.bias != nullptr) {
    Set(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    Set(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias);
  }

  cublasLtMatmulPreference_t preference = nullptr;
  Check(lt.cublasLtMatmulPreferenceCreate(&preference));
  const Owned<cublasLtMatmulPreference_t> owner(preference, lt.cublasLtMatmulPreferenceDestroy);
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    Check(lt.cublasLtMatmulPreferenceSetAttribute(preference, name, &value, sizeof(value)));
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{kWorkspaceBytes});
  // The heuristic would otherwise count on 256 bytes.
  for (const auto name :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    prefer(name, uint32_t{16});
  }
  cublasLtMatmulHeuristicResult_t best = {};
  int found = 0;
  const cublasStatus_t status =
      lt.cublasLtMatmulAlgoGetHeuristic(handle_.get(), operation, plan.weights.get(), plan.x.get(),
                                        plan.y.get(), plan.y.get(), preference, 1, &best, &found);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) Check(status);
  if (found == 0) return {};
  plan.algorithm = best.algo;
  return plan;
}

bool Blas::Multiply(const ProaCudaProduct& product, void* workspace, cudaStream_t stream) {
  if (Library() == nullptr) return false;
  const Functions& lt = *Library();
  if (!handle_) {
    cublasLtHandle_t handle = nullptr;
    Check(lt.cublasLtCreate(&handle));
    handle_ = {handle, lt.cublasLtDestroy};
  }
  const Plan& plan = plans_.Get(
      {product.rows, product.columns, product.terms, product.tf32, product.bias != nullptr ? 1 : 0},
      [&] { return MakePlan(product); });
  if (!plan.operation) return false;
  Set(plan.operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias);
  const float alpha = 1;
  const float beta = product.residual != nullptr ? 1 : 0;
  Check(lt.cublasLtMatmul(
      handle_.get(), plan.operation.get(), &alpha, product.weights, plan.weights.get(), product.x,
      plan.x.get(), &beta, product.residual != nullptr ? product.residual : product.y, plan.y.get(),
      product.y, plan.y.get(), &plan.algorithm, workspace, kWorkspaceBytes, stream));
  return true;
}

}  // namespace proa::core::cuda
