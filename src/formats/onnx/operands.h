#pragma once

#include "ops/builder.h"

namespace proa::core::onnx {

/// The element of an integer operand that must have just one.
inline Dim OneSize(GraphBuilder& b, Value operand) {
  const Dims sizes = b.ToSizes(operand);
  Require(sizes.size() == 1, "expected one integer, got {}", operand.type());
  return sizes[0];
}

}  // namespace proa::core::onnx
