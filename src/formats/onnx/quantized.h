#pragma once

#include <optional>
#include <string_view>

#include "formats/onnx/site.h"
#include "ops/compose_quantization.h"

// What the converters of quantized operators share. An operand comes with inputs for its scale and
// zero point, and `axis` is the one that those lie along if they are vectors.

namespace proa::core::onnx {

/// An input less its zero point, as float32.
Value CenteredLevels(Site& op, GraphBuilder& b, size_t input, size_t zero_point,
                     std::optional<int64_t> axis = std::nullopt);

/// A scale, as float32 that broadcasts to `x`.
Value ScaleAt(Site& op, GraphBuilder& b, size_t input, Value x,
              std::optional<int64_t> axis = std::nullopt);

/// The reals that an input stands for, whose scale and zero point follow it.
Value DequantizedAt(Site& op, GraphBuilder& b, size_t input);

/// Quantizes `x * factor`, where the factor is optional, by the input `scale` and the zero point
/// after it. Without a zero point, the result is of type `dtype`.
Value Requantized(Site& op, GraphBuilder& b, Value x, size_t scale, Value factor = {},
                  DType dtype = DType::kUInt8);

struct Quantized {
  Value levels;
  Value scale;
  Value zero_point;
};

/// Spreads the range of `x`, and 0, over the levels of uint8.
Quantized DynamicallyQuantized(GraphBuilder& b, Value x);

/// The outputs of an operator of another type that has this one's attributes, for these inputs.
Values ConvertedAs(std::string_view type, Site& op, GraphBuilder& b, Values inputs,
                   size_t output_count = 1, std::optional<int64_t> opset = std::nullopt);

}  // namespace proa::core::onnx
