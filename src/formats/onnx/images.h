#pragma once

#include "formats/onnx/site.h"
#include "ops/builder.h"

namespace proa::core::onnx {

/// By the attributes of Conv. The input and the result have their channels first, and the bias is
/// optional.
Value Convolution(Site& op, GraphBuilder& b, Value x, Value weights, Value bias,
                  bool exact = false);

}  // namespace proa::core::onnx
