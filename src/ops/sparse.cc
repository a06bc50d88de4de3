#include "ops/sparse.h"

#include "ops/sequence.h"

namespace proa::core {

void SparseMatMul::RequireColumns(const View& indices, int64_t columns) {
  for (const int32_t index : std::span(indices.as<int32_t>(), indices.size())) {
    Require<InputError>(index >= 0 && index < columns,
                        "the sparse matrix's index {} is out of range for a size of {}", index,
                        columns);
  }
}

TensorType SparseMatMul::Infer(const Operands& in) const {
  const Value indices = in[kIndices];
  Require(indices.dtype() == DType::kInt32 && indices.rank() == 1,
          "the indices must be an int32 vector, but are {}", indices.type());
  in.RequireFloat(kValues, indices.shape(), "the values");
  return {DType::kFloat32, {SequenceCount(in, kEnds), in.Float(kDense, 2).dim(1)}};
}

void SparseMatMul::Reference(const Call& call) const {
  const View dense = call.inputs[kDense];
  const View indices = call.inputs[kIndices];
  const Sequences rows(call.inputs[kEnds], indices.size());
  RequireColumns(indices, dense.shape[0]);
  for (int64_t row = 0; row < rows.size(); ++row) {
    for (int64_t column = 0; column < dense.columns(); ++column) {
      double sum = 0;
      for (int64_t entry = rows[row].begin; entry < rows[row].end; ++entry) {
        sum +=
            double{call.inputs[kValues].at(entry)} * dense.at(indices.at<int32_t>(entry), column);
      }
      call.outputs[0].at(row, column) = static_cast<float>(sum);
    }
  }
}

double SparseMatMul::Flops(const Call& call) const {
  return 2.0 * static_cast<double>(call.inputs[kValues].size() * call.inputs[kDense].columns());
}

}  // namespace proa::core
