#include "ops/inverse.h"

#include <algorithm>
#include <cmath>

#include "tensor/elements.h"

namespace proa::core {
namespace {

/// Gauss-Jordan elimination, with the largest pivot of each column. It turns `matrix` into the
/// identity, and `inverse` from the identity into the answer.
void Invert(double* matrix, double* inverse, int64_t n) {
  std::fill_n(inverse, n * n, 0);
  for (int64_t k = 0; k < n; ++k) inverse[k * n + k] = 1;
  for (int64_t k = 0; k < n; ++k) {
    int64_t best = k;
    for (int64_t i = k + 1; i < n; ++i) {
      if (std::abs(matrix[i * n + k]) > std::abs(matrix[best * n + k])) best = i;
    }
    const double pivot = matrix[best * n + k];
    Require<InputError>(pivot != 0, "a singular matrix has no inverse");
    for (double* side : {matrix, inverse}) {
      for (int64_t j = 0; j < n; ++j) {
        std::swap(side[k * n + j], side[best * n + j]);
        side[k * n + j] /= pivot;
      }
    }
    for (int64_t i = 0; i < n; ++i) {
      if (i == k) continue;
      const double factor = matrix[i * n + k];
      for (double* side : {matrix, inverse}) {
        for (int64_t j = 0; j < n; ++j) side[i * n + j] -= factor * side[k * n + j];
      }
    }
  }
}

}  // namespace

TensorType MatrixInverse::Infer(const Operands& in) const {
  const Value x = in[0].dtype() == DType::kFloat64 ? in[0] : in.Float(0);
  in.sizes().RequireEqual(x.dim(-1), x.dim(-2), "the number of columns of a square matrix");
  return x.type();
}

void MatrixInverse::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const int64_t n = x.columns();
  auto* matrices = reinterpret_cast<double*>(call.workers.SharedScratch(4 * x.size()));
  double* inverses = matrices + x.size();
  ConvertElements(x, {matrices, DType::kFloat64, x.shape, true});
  for (int64_t start = 0; start < x.size(); start += n * n) {
    Invert(matrices + start, inverses + start, n);
  }
  ConvertElements({inverses, DType::kFloat64, x.shape, true}, call.outputs[0]);
}

}  // namespace proa::core
