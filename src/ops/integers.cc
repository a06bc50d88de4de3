#include "ops/integers.h"

#include <cmath>

#include "tensor/elements.h"

namespace proa::core {
namespace {

void RequireBytes(Value x) {
  Require(x.dtype() == DType::kUInt8, "the input must be uint8, got {}", x.dtype());
}

void RequireByteRange(const Quantize& rule) {
  Require(rule.highest >= 0 && rule.highest <= UINT8_MAX,
          "the highest level must be between 0 and 255, got {}", rule.highest);
}

Tensor FloatsOf(const View& view) {
  return Converted(
      Tensor(TensorView(view.data, view.dtype, {view.shape.begin(), view.shape.end()})),
      DType::kFloat32);
}

/// The same layer in float32, up to its sums.
Op FloatTwin(const IntegerLayer& op, size_t weight_rank) {
  return weight_rank == 2 ? Op(Linear{}) : Op(Conv{op.window, op.groups});
}

}  // namespace

TensorType Quantize::Infer(const Operands& in) const {
  RequireByteRange(*this);
  in.RequireFloat(1, {}, "the factor");
  in.RequireFloat(2, {}, "the zero point");
  return {DType::kUInt8, in.Float(0).shape()};
}

void Quantize::Reference(const Call& call) const {
  const View x = call.inputs[0];
  std::transform(x.as(), x.as() + x.size(), call.outputs[0].as<uint8_t>(),
                 ByteQuantizer{*this, *call.inputs[1].as(), *call.inputs[2].as()});
}

void Quantize::Visit(Fields& field) {
  field("highest", highest);
  field("divides", divides);
  field("ties_away", ties_away);
}

uint8_t ByteQuantizer::operator()(float x) const {
  const float scaled = rule.divides ? x / factor : x * factor;
  const float level = (rule.ties_away ? std::round(scaled) : std::nearbyint(scaled)) +
                      static_cast<float>(ZeroPointOf(zero_point));
  return level > 0 ? static_cast<uint8_t>(std::min(level, static_cast<float>(rule.highest))) : 0;
}

void ByteQuantizer::Visit(Fields& field) {
  rule.Visit(field);
  field("factor", factor);
  field("zero_point", zero_point);
}

TensorType Dequantize::Infer(const Operands& in) const {
  RequireBytes(in[0]);
  in.RequireFloat(1, {}, "the step");
  in.RequireFloat(2, {}, "the zero point");
  return {DType::kFloat32, in[0].shape()};
}

void Dequantize::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const float step = *call.inputs[1].as();
  const float zero_point = *call.inputs[2].as();
  std::transform(x.as<uint8_t>(), x.as<uint8_t>() + x.size(), call.outputs[0].as(),
                 [=](uint8_t byte) { return (static_cast<float>(byte) - zero_point) * step; });
}

TensorType IntegerLayer::Infer(const Operands& in) const {
  const Value weights = in[kLayerWeights];
  RequireBytes(in[kLayerInput]);
  Require(weights.dtype() == DType::kInt8 || weights.dtype() == DType::kInt16,
          "the weights must be int8 or int16, got {}", weights.dtype());
  Require(weights.rank() != 2 || (window == Window() && groups == 1),
          "a matrix of weights takes no window and no groups");
  Require(in.all().size() == kOperands, "it takes {} operands, got {}", int{kOperands},
          in.all().size());
  RequireByteRange(output.rule);
  in.RequireFloat(kWeightSteps, {weights.dim(-1)}, "the weights' steps");
  in.RequireFloat(kInputStep, {}, "the input's step");
  in.RequireFloat(kInputZeroPoint, {}, "the input's zero point");

  Value::Data float_input = {{DType::kFloat32, in[kLayerInput].shape()}};
  Value::Data float_weights = {{DType::kFloat32, weights.shape()}};
  const Values floats = {Value(&float_input), Value(&float_weights), in.Optional(kLayerBias),
                         in.Optional(kLayerResidual)};
  return {requantizes ? DType::kUInt8 : DType::kFloat32,
          FloatTwin(*this, weights.rank()).Infer({floats, in.sizes()})[0].shape};
}

void IntegerLayer::Reference(const Call& call) const {
  const View y = call.outputs[0];
  Tensor x = FloatsOf(call.inputs[kLayerInput]);
  for (float& level : x.values<float>())
    level -= static_cast<float>(ZeroPointOf(*call.inputs[kInputZeroPoint].as()));
  const Tensor weights = FloatsOf(call.inputs[kLayerWeights]);
  const Tensor sums(DType::kFloat32, {y.shape.begin(), y.shape.end()});
  const std::array operands = {ViewOf(x), ViewOf(weights)};
  const std::array results = {ViewOf(sums)};
  FloatTwin(*this, weights.shape().size()).Reference({operands, results, {}, call.workers});

  const View bias = call.Optional(kLayerBias);
  const View residual = call.Optional(kLayerResidual);
  const auto activated = [&](float sum) { return static_cast<float>(epilogue.activation(sum)); };
  for (int64_t i = 0; i < y.size(); ++i) {
    const int64_t channel = i % y.columns();
    float value =
        results[0].as()[i] * *call.inputs[kInputStep].as() * call.inputs[kWeightSteps].at(channel);
    if (bias) value += bias.at(channel);
    const float added = residual ? residual.as()[i] : 0;
    value = epilogue.residual_last ? activated(value) + added : activated(value + added);
    if (requantizes) {
      y.as<uint8_t>()[i] = output(value);
    } else {
      y.as()[i] = value;
    }
  }
}

std::string IntegerLayer::Details() const {
  return Conv{window, groups, epilogue}.Details() + (requantizes ? " to bytes" : "");
}

void IntegerLayer::Visit(Fields& field) {
  field("window", window);
  field("groups", groups);
  field("epilogue", epilogue);
  field("requantizes", requantizes);
  field("output", output);
}

}  // namespace proa::core
