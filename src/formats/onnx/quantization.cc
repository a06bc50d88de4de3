#include "formats/onnx/converters.h"
#include "formats/onnx/images.h"
#include "formats/onnx/quantized.h"
#include "formats/onnx/tensor_proto.h"

// The quantized operators of ONNX itself.

namespace proa::core::onnx {
namespace {

/// Applies a function of (x, scale, zero point), with the last two shaped to broadcast.
Value WithParameters(Site& op, GraphBuilder& b, Value x,
                     FunctionRef<Value(Value, Value, Value)> function) {
  const Value scale = compose::CastTo(b, op.Input(1), DType::kFloat32);
  const Value zero_point = op.Optional(2) ? compose::LevelsOf(b, op.Input(2)) : Value();
  const int64_t block = op.Int("block_size", 0);
  int64_t axis = op.Int("axis", 1);
  Require(block >= 0, "block_size must not be negative, got {}", block);
  if (block == 0) {
    return function(x, compose::PerTensorOrAxis(b, scale, x, axis),
                    compose::PerTensorOrAxis(b, zero_point, x, axis));
  }

  // Each block gets an axis of its own, for which the last is filled up.
  axis = NormalizeAxis(axis, x.rank());
  Dims blocked = x.shape();
  blocked[axis] = CeilDiv(x.dim(axis), block);
  const auto per_block = [&](Value parameter) {
    if (!parameter) return parameter;
    b.sizes().RequireBroadcastsTo(parameter.shape(), blocked);
    return compose::Unsqueeze(b, parameter, {axis + 1});
  };
  const Value scales = per_block(scale);
  const Value zero_points = per_block(zero_point);
  Dims filling(x.rank(), 0);
  filling[axis] = blocked[axis] * block - x.dim(axis);
  const Value filled = compose::Padded(b, x, Pad::Mode::kConstant, Dims(x.rank(), 0), filling);
  blocked.insert(blocked.begin() + axis + 1, block);
  const Value y = function(compose::Reshaped(b, filled, blocked), scales, zero_points);
  return compose::Sliced(b, compose::Reshaped(b, y, filled.shape()), axis, 0, x.dim(axis));
}

DType TypeAttribute(Site& op, std::string_view name, DType fallback) {
  const int64_t code = op.Int(name, 0);
  return code != 0 ? ElementType(code) : fallback;
}

void ConvertQuantizeLinear(Site& op, GraphBuilder& b) {
  op.Ignore({"saturate"});  // It concerns only 8-bit floats.
  const DType dtype =
      TypeAttribute(op, "output_dtype", op.Optional(2) ? op.Input(2).dtype() : DType::kUInt8);
  const DType precision = TypeAttribute(op, "precision", DType::kFloat32);
  const auto rounded = [&](Value value) {
    return compose::CastTo(b, compose::CastTo(b, value, precision), DType::kFloat32);
  };
  const auto quantize = [&](Value x, Value scale, Value zero_point) {
    return compose::NearestLevels(b, rounded(compose::Div(b, x, rounded(scale))),
                                  compose::Quantizer::For(dtype), zero_point);
  };
  op.SetOutput(compose::LevelsAs(b, WithParameters(op, b, rounded(op.Input(0)), quantize), dtype));
}

void ConvertDequantizeLinear(Site& op, GraphBuilder& b) {
  const auto dequantize = [&](Value x, Value scale, Value zero_point) {
    return compose::Mul(b, compose::LevelsOf(b, x, zero_point), scale);
  };
  const Value y = WithParameters(op, b, compose::LevelsOf(b, op.Input(0)), dequantize);
  op.SetOutput(compose::CastTo(b, y, TypeAttribute(op, "output_dtype", op.Input(1).dtype())));
}

void ConvertDynamicQuantizeLinear(Site& op, GraphBuilder& b) {
  const Quantized y = DynamicallyQuantized(b, op.Input(0));
  op.SetOutput(0, compose::LevelsAs(b, y.levels, DType::kUInt8));
  op.SetOutput(1, y.scale);
  op.SetOutput(2, compose::LevelsAs(b, y.zero_point, DType::kUInt8));
}

void ConvertQLinearConv(Site& op, GraphBuilder& b) {
  const bool channels_last = op.Flag("channels_last");
  Value x = CenteredLevels(op, b, 0, 2);
  if (channels_last) x = compose::ToChannelsFirst(b, x);
  const Value bias = op.Optional(8) ? compose::LevelsOf(b, op.Input(8)) : Value();
  const Value sums = Convolution(op, b, x, CenteredLevels(op, b, 3, 5, 0), bias);
  const Value scale = compose::Mul(b, ScaleAt(op, b, 1, sums), ScaleAt(op, b, 4, sums, 1));
  const Value y = Requantized(op, b, sums, 6, scale);
  op.SetOutput(channels_last ? compose::ToChannelsLast(b, y) : y);
}

void ConvertQLinearMatMul(Site& op, GraphBuilder& b) {
  const Value sums =
      compose::MatrixProduct(b, CenteredLevels(op, b, 0, 2, -2), CenteredLevels(op, b, 3, 5, -1));
  const Value scale = compose::Mul(b, ScaleAt(op, b, 1, sums, -2), ScaleAt(op, b, 4, sums, -1));
  op.SetOutput(Requantized(op, b, sums, 6, scale));
}

void RequireBytes(Site& op) {
  for (const size_t index : {0, 1}) {
    const DType dtype = op.Input(index).dtype();
    Require(dtype == DType::kInt8 || dtype == DType::kUInt8,
            "input {} must be int8 or uint8, got {}", index, dtype);
  }
}

void ConvertConvInteger(Site& op, GraphBuilder& b) {
  RequireBytes(op);
  const Value x = CenteredLevels(op, b, 0, 2);
  const Value weights = CenteredLevels(op, b, 1, 3, 0);
  const std::vector<int64_t> summed = idioms::AxisRange(1, weights.rank());
  op.SetOutput(compose::ExactSums(b, weights, summed, [&](Value part) {
    return Convolution(op, b, x, part, {}, /*exact=*/true);
  }));
}

void ConvertMatMulInteger(Site& op, GraphBuilder& b) {
  RequireBytes(op);
  const Value x = CenteredLevels(op, b, 0, 2, -2);
  const Value y = CenteredLevels(op, b, 1, 3, -1);
  const int64_t summed = std::max<int64_t>(y.rank() - 2, 0);
  if (!y.dim(summed).constant()) {
    return op.SetOutput(compose::MatrixProduct(b, compose::CastTo(b, x, DType::kInt32),
                                               compose::CastTo(b, y, DType::kInt32)));
  }
  op.SetOutput(compose::ExactSums(b, y, {summed},
                                  [&](Value part) { return compose::MatrixProduct(b, x, part); }));
}

}  // namespace

Family QuantizationConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"ConvInteger", ConvertConvInteger},
      {"DequantizeLinear", ConvertDequantizeLinear},
      {"DynamicQuantizeLinear", ConvertDynamicQuantizeLinear},
      {"MatMulInteger", ConvertMatMulInteger},
      {"QLinearConv", ConvertQLinearConv},
      {"QLinearMatMul", ConvertQLinearMatMul},
      {"QuantizeLinear", ConvertQuantizeLinear},
      {"com.microsoft.DequantizeLinear", ConvertDequantizeLinear},
      {"com.microsoft.QLinearConv", ConvertQLinearConv},
      {"com.microsoft.QuantizeLinear", ConvertQuantizeLinear},
  };
  return kTable;
}

}  // namespace proa::core::onnx
