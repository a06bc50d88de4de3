#include "formats/onnx/quantized.h"

#include "formats/onnx/converters.h"

namespace proa::core::onnx {
namespace {

/// The operands of a batch of products may have parameters of their own rank.
Value Shaped(GraphBuilder& b, Value parameter, Value x, std::optional<int64_t> axis) {
  if (!parameter) return {};
  parameter = compose::CastTo(b, parameter, DType::kFloat32);
  if (!axis) return compose::Reshaped(b, parameter, {});
  if (parameter.rank() <= 1) return compose::PerTensorOrAxis(b, parameter, x, *axis);
  b.sizes().RequireBroadcastsTo(parameter.shape(), x.shape());
  return parameter;
}

}  // namespace

Value CenteredLevels(Site& op, GraphBuilder& b, size_t input, size_t zero_point,
                     std::optional<int64_t> axis) {
  const Value x = op.Input(input);
  return compose::LevelsOf(b, x, Shaped(b, op.Optional(zero_point), x, axis));
}

Value ScaleAt(Site& op, GraphBuilder& b, size_t input, Value x, std::optional<int64_t> axis) {
  return Shaped(b, op.Input(input), x, axis);
}

Value DequantizedAt(Site& op, GraphBuilder& b, size_t input) {
  const Value levels = CenteredLevels(op, b, input, input + 2);
  return compose::Mul(b, levels, ScaleAt(op, b, input + 1, levels));
}

Value Requantized(Site& op, GraphBuilder& b, Value x, size_t scale, Value factor, DType dtype) {
  const Value step = ScaleAt(op, b, scale, x);
  const Value zero_point = op.Optional(scale + 1);
  if (zero_point) dtype = zero_point.dtype();
  x = factor ? compose::Mul(b, x, compose::Div(b, factor, step)) : compose::Div(b, x, step);
  const Value levels = compose::NearestLevels(b, x, compose::Quantizer::For(dtype),
                                              Shaped(b, zero_point, x, std::nullopt));
  return compose::LevelsAs(b, levels, dtype);
}

Quantized DynamicallyQuantized(GraphBuilder& b, Value x) {
  const compose::Quantizer quantizer = compose::Quantizer::For(DType::kUInt8);
  const auto bound = [&](Reduce::Fn extreme, Binary::Fn with_zero) {
    const Value found = compose::Reduced(b, x, extreme, idioms::AxisRange(0, x.rank()), false);
    return b.Apply(Binary{with_zero}, {found, b.Scalar(0)});
  };
  const Value low = bound(Reduce::Fn::kMin, Binary::Fn::kMin);
  const Value range = compose::Sub(b, bound(Reduce::Fn::kMax, Binary::Fn::kMax), low);
  const Value scale = compose::Select(b, compose::Compared(b, Compare::Fn::kEqual, range, 0),
                                      b.Scalar(1), compose::Div(b, range, b.Scalar(UINT8_MAX)));
  const Value zero_point =
      compose::NearestLevels(b, compose::Div(b, idioms::Times(b, low, -1), scale), quantizer);
  return {compose::NearestLevels(b, compose::Div(b, x, scale), quantizer, zero_point), scale,
          zero_point};
}

Values ConvertedAs(std::string_view type, Site& op, GraphBuilder& b, Values inputs,
                   size_t output_count, std::optional<int64_t> opset) {
  Site inner = op.With(std::move(inputs), output_count, opset.value_or(op.opset()));
  Converters().at(type).convert(inner, b);
  inner.RequireAllUsed();
  static_cast<Attributes&>(op) =
      static_cast<const Attributes&>(inner);  // They are now marked as read.
  return inner.outputs();
}

}  // namespace proa::core::onnx
