#pragma once

#include "graph/op.h"

namespace proa::core {

/// A sparse matrix [M, K] times a dense one [K, N].
struct SparseMatMul {
  static constexpr std::string_view kName = "SparseMatMul";

  enum Operand : uint8_t {
    kEnds,     ///< int64 [M]: where each row's entries end.
    kIndices,  ///< int32: each entry's column. One out of range is an InputError.
    kValues,
    kDense,
  };

  static void RequireColumns(const View& indices, int64_t columns);

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  double Flops(const Call& call) const;
};

}  // namespace proa::core
