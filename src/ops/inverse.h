#pragma once

#include "graph/op.h"

namespace proa::core {

/// Of each float32 or float64 matrix in [..., N, N]. A singular one is an InputError.
struct MatrixInverse {
  static constexpr std::string_view kName = "MatrixInverse";

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
};

}  // namespace proa::core
