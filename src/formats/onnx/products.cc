#include "formats/onnx/converters.h"

// Matrix products, and the recurrent layer that is built on them.

namespace proa::onnx {
namespace {

void ConvertMatMul(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::MatrixProduct(b, op.Input(0), op.Input(1)));
}

void ConvertGemm(Site& op, GraphBuilder& b) {
  const auto matrix = [&](size_t index, std::string_view transposed) {
    const Value x = op.Input(index);
    Require(x.rank() == 2, "input {} must be a matrix, got {}", index, x.type());
    return op.Flag(transposed) ? idioms::MatrixTransposed(b, x) : x;
  };
  const Value left = matrix(0, "transA");
  const Value right = matrix(1, "transB");
  Value y = idioms::Times(b, compose::MatrixProduct(b, left, right), op.Float("alpha", 1));
  const float beta = op.Float("beta", 1);
  if (const Value bias = op.Optional(2); bias && beta != 0) {
    b.sizes().RequireBroadcastsTo(bias.shape(), y.shape());
    y = compose::Add(b, y, idioms::Times(b, bias, beta));
  }
  op.SetOutput(y);
}

/// Reorders axis 1 from ONNX's gates (input, output, forget, candidate) to those of Lstm.
Value ReorderGates(GraphBuilder& b, Value x, const Dim& units) {
  const Values gates = compose::Split(b, x, 1, Dims(4, units));
  return compose::Concatenate(b, {gates[0], gates[2], gates[3], gates[1]}, 1);
}

Lstm::Direction ReadDirection(Site& op) {
  const std::string_view name = op.Choice("direction", {"forward", "reverse", "bidirectional"});
  if (name == "forward") return Lstm::Direction::kForward;
  return name == "reverse" ? Lstm::Direction::kBackward : Lstm::Direction::kBoth;
}

void RequireStandardCell(Site& op) {
  static constexpr std::string_view kStandard[] = {"Sigmoid", "Tanh", "Tanh"};
  const std::vector<std::string> activations = op.Texts("activations");
  for (size_t i = 0; i < activations.size(); ++i) {
    Require<UnsupportedError>(activations[i] == kStandard[i % std::size(kStandard)],
                              "activations {} are not supported", Listed(activations));
  }
  op.Ignore({"activation_alpha", "activation_beta"});  // The standard ones have no parameters.
  op.Expect("input_forget", 0);
}

void ConvertLstm(Site& op, GraphBuilder& b) {
  enum Input { kX, kW, kR, kBias, kLengths, kHidden, kCell, kPeepholes };
  RequireStandardCell(op);
  Require<UnsupportedError>(!op.Optional(kPeepholes), "peepholes are not supported");
  const bool batch_first = op.Flag("layout");
  const auto swapped = [&](Value x) {
    return x && batch_first ? compose::MoveAxis(b, x, 0, 1) : x;
  };
  const Dim directions = op.Input(kR).dim(0);
  const Dim units = op.Has("hidden_size") ? op.Int("hidden_size") : op.Input(kR).dim(2);

  idioms::LstmLayer layer = {.direction = ReadDirection(op),
                             .input_weights = ReorderGates(b, op.Input(kW), units),
                             .recurrent_weights = ReorderGates(b, op.Input(kR), units),
                             .hidden = swapped(op.Optional(kHidden)),
                             .cell = swapped(op.Optional(kCell)),
                             .lengths = op.Optional(kLengths)};
  if (const Value biases = op.Optional(kBias)) {
    const Values halves = compose::Split(b, biases, 1, Dims(2, units * 4));
    layer.bias = ReorderGates(b, compose::Add(b, halves[0], halves[1]), units);
  }
  const Values results = idioms::ApplyLstm(b, swapped(op.Input(kX)), layer);

  const Value y =
      compose::Reshaped(b, results[0], {results[0].dim(0), results[0].dim(1), directions, units});
  op.SetOutput(0, batch_first ? swapped(y) : compose::MoveAxis(b, y, 2, 1));
  op.SetOutput(1, swapped(results[1]));
  op.SetOutput(2, swapped(results[2]));
}

}  // namespace

Family ProductConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"Gemm", ConvertGemm},
      {"LSTM", ConvertLstm},
      {"MatMul", ConvertMatMul},
  };
  return kTable;
}

}  // namespace proa::onnx
