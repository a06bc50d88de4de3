#include "formats/onnx/converters.h"

// Activations and layers as ONNX Runtime's optimizer writes them into the models that it saves.

namespace proa::core::onnx {
namespace {

template <Unary::Fn kFn>
void ConvertBiasedGelu(Site& op, GraphBuilder& b) {
  const Value bias = op.Optional(1);
  op.SetOutput(b.Apply(Unary{kFn}, {bias ? compose::Add(b, op.Input(0), bias) : op.Input(0)}));
}

void ConvertQuickGelu(Site& op, GraphBuilder& b) {
  op.SetOutput(b.Apply(Unary{Unary::Fn::kSwish, op.Float("alpha", 1.702F)}, {op.Input(0)}));
}

void ConvertFusedMatMul(Site& op, GraphBuilder& b) {
  const auto matrices = [&](size_t index, std::string_view batch_inside,
                            std::string_view transposed) {
    const Value x =
        op.Flag(batch_inside) ? compose::MoveAxis(b, op.Input(index), 0, -2) : op.Input(index);
    return op.Flag(transposed) ? idioms::MatrixTransposed(b, x) : x;
  };
  const Value left = matrices(0, "transBatchA", "transA");
  const Value right = matrices(1, "transBatchB", "transB");
  op.SetOutput(idioms::Times(b, compose::MatrixProduct(b, left, right), op.Float("alpha", 1)));
}

/// The result of a standard operator on the same inputs and attributes.
Value Standard(Site& op, GraphBuilder& b, std::string_view type) {
  Require(!op.outputs().empty(), "the node has no outputs");
  Converters().at(type).convert(op, b);
  return op.outputs()[0];
}

Unary ActivationOf(Site& op, const std::array<float, 2>& numbers) {
  const std::string_view name = op.Choice(
      "activation", {"Identity", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid"});
  if (name == "Relu") return Unary::Relu();
  if (name == "Tanh") return {Unary::Fn::kTanh};
  if (name == "Sigmoid") return {Unary::Fn::kSigmoid};
  if (name == "LeakyRelu") return {Unary::Fn::kLeakyRelu, numbers[0]};
  if (name == "Clip") return Unary::Clip(numbers[0], numbers[1]);
  return name == "HardSigmoid" ? Unary::HardSigmoid(numbers[0], numbers[1]) : Unary();
}

void ConvertFusedConv(Site& op, GraphBuilder& b) {
  Value y = Standard(op, b, "Conv");
  if (const Value residual = op.Optional(3)) y = compose::Add(b, y, residual);
  std::vector<double> numbers = op.Floats("activation_params");
  numbers.resize(2);
  op.SetOutput(b.Apply(
      ActivationOf(op, {static_cast<float>(numbers[0]), static_cast<float>(numbers[1])}), {y}));
}

void ConvertFusedGemm(Site& op, GraphBuilder& b) {
  const Unary activation =
      ActivationOf(op, {op.Float("activation_alpha", 0), op.Float("activation_beta", 0)});
  op.SetOutput(b.Apply(activation, {Standard(op, b, "Gemm")}));
}

}  // namespace

Family FusedConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"com.microsoft.BiasGelu", ConvertBiasedGelu<Unary::Fn::kGelu>},
      {"com.microsoft.FastGelu", ConvertBiasedGelu<Unary::Fn::kGeluTanh>},
      {"com.microsoft.FusedConv", ConvertFusedConv},
      {"com.microsoft.FusedGemm", ConvertFusedGemm},
      {"com.microsoft.FusedMatMul", ConvertFusedMatMul},
      {"com.microsoft.Gelu", ConvertBiasedGelu<Unary::Fn::kGelu>},
      {"com.microsoft.QuickGelu", ConvertQuickGelu},
  };
  return kTable;
}

}  // namespace proa::core::onnx
