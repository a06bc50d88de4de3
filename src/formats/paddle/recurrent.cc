#include "base/arithmetic.h"
#include "formats/paddle/converters.h"
#include "ops/compose_sequence.h"
#include "ops/viterbi.h"

// Recurrent layers, and the conditional random field that often ends them.

namespace proa::core::paddle {
namespace {

using Cell = Recurrent::Cell;
using Direction = Recurrent::Direction;

Recurrent ReadMode(Site& op) {
  Require(op.Has("mode"), "attribute 'mode' is missing");
  const std::string_view mode = op.Choice("mode", {"LSTM", "GRU", "RNN_TANH", "RNN_RELU"});
  Recurrent layer = {mode == "LSTM"  ? Cell::kLstm
                     : mode == "GRU" ? Cell::kGru
                                     : Cell::kPlain,
                     op.Flag("is_bidirec") ? Direction::kBoth : Direction::kForward};
  if (mode == "RNN_RELU") layer.candidate = Unary::Relu();
  return layer;
}

void ConvertRnn(Site& op, GraphBuilder& b) {
  op.Ignore({"input_size", "hidden_size", "seed"});  // The weights have the sizes.
  op.IgnoreInput("DropoutState");
  if (op.Float("dropout_prob", 0) != 0) op.Expect("is_test", 1);
  const Recurrent recurrent = ReadMode(op);
  const int64_t layers = op.Int("num_layers", 1);
  const int64_t directions = recurrent.directions();

  // Two matrices for each layer and direction, and after them all two biases for each, if any.
  const Values weights = op.Inputs("WeightList");
  const int64_t matrices = CheckedMul(layers, 2 * directions);
  const bool has_biases = std::ssize(weights) != matrices;
  Require(layers > 0 && std::ssize(weights) == CheckedMul(matrices, has_biases ? 2 : 1),
          "{} weights do not make {} layers with {} directions", weights.size(), layers,
          directions);
  std::vector<Values> states;
  for (const Value state : op.Inputs("PreState")) {
    states.push_back(compose::Split(b, state, 0, Dims(layers, directions)));
  }
  const size_t wanted = recurrent.cell == Cell::kLstm ? 2 : 1;
  Require(states.size() == wanted, "this mode has {} states, not {}", wanted, states.size());

  Value x = op.Input("Input");
  Require(x.rank() == 3, "the input must have 3 axes, got {}", x.type());
  for (int64_t index = 0; index < layers; ++index) {
    const auto stacked = [&](int64_t offset) {
      Values parts;
      for (int64_t direction = 0; direction < directions; ++direction) {
        parts.push_back(weights[2 * (index * directions + direction) + offset]);
      }
      return compose::Stack(b, std::move(parts), 0);
    };
    const Values results =
        compose::ApplyRecurrent(b, x,
                                {.op = recurrent,
                                 .input_weights = stacked(0),
                                 .recurrent_weights = stacked(1),
                                 .input_bias = has_biases ? stacked(matrices) : Value(),
                                 .recurrent_bias = has_biases ? stacked(matrices + 1) : Value(),
                                 .hidden = states[0][index],
                                 .cell = states.size() > 1 ? states[1][index] : Value(),
                                 .lengths = op.Optional("SequenceLength")});
    x = results[0];
    for (size_t i = 0; i < states.size(); ++i) states[i][index] = results[i + 1];
  }
  op.SetOutput(x);
  Values last;
  for (Values& state : states) last.push_back(compose::Concatenate(b, std::move(state), 0));
  op.SetOutputs("State", last);
}

Unary ReadActivation(Site& op, std::string_view name, std::string_view fallback) {
  const std::string_view chosen =
      op.Choice(name, {fallback, "sigmoid", "tanh", "relu", "identity"});
  if (chosen == "relu") return Unary::Relu();
  if (chosen == "identity") return {};
  return {chosen == "sigmoid" ? Unary::Fn::kSigmoid : Unary::Fn::kTanh};
}

/// The ragged layers, whose input is already multiplied by its weights.
Values ApplyRagged(Site& op, GraphBuilder& b, Recurrent layer, Value weights, Value bias,
                   Value peepholes) {
  layer.direction = op.Flag("is_reverse") ? Direction::kBackward : Direction::kForward;
  layer.gate = ReadActivation(op, "gate_activation", "sigmoid");
  Value products = op.Input("Input");
  Require(products.rank() == 2, "the input must be a matrix, got {}", products.type());
  if (bias) products = compose::Add(b, products, compose::Flatten(b, bias, 0, -1));
  const auto for_one_direction = [&](Value x) { return x ? compose::Unsqueeze(b, x, {0}) : x; };
  return b.ApplyAll(layer,
                    {products, for_one_direction(weights), for_one_direction(op.Optional("H0")),
                     for_one_direction(op.Optional("C0")), op.Lod("Input").back(), peepholes});
}

void ConvertGru(Site& op, GraphBuilder& b) {
  // The elements of the gates' matrix come first, and then those of the candidate's.
  const Dim units = op.Input("Weight").dim(0);
  const Values blocks = compose::Split(b, compose::Flatten(b, op.Input("Weight"), 0, -1), 0,
                                       {units * units * 2, units * units});
  const Value weights = compose::Concatenate(b,
                                             {compose::Reshaped(b, blocks[0], {units, units * 2}),
                                              compose::Reshaped(b, blocks[1], {units, units})},
                                             1);
  const Recurrent layer = {.cell = Cell::kGruResetFirst,
                           .candidate = ReadActivation(op, "activation", "tanh"),
                           .complements = !op.Flag("origin_mode"),
                           .order = {1, 0, 2}};
  op.SetOutput("Hidden", ApplyRagged(op, b, layer, weights, op.Optional("Bias"), {})[0]);
}

void ConvertLstm(Site& op, GraphBuilder& b) {
  const Value weights = op.Input("Weight");
  Value bias = compose::Reshaped(b, op.Input("Bias"), {1, Product(op.Input("Bias").shape())});
  Value peepholes;
  if (op.Flag("use_peepholes", true)) {
    const Values parts = compose::Split(b, bias, 1, {weights.dim(0) * 4, weights.dim(0) * 3});
    bias = parts[0];
    peepholes = parts[1];
  }
  const Recurrent layer = {.cell = Cell::kLstm,
                           .candidate = ReadActivation(op, "candidate_activation", "tanh"),
                           .output = ReadActivation(op, "cell_activation", "tanh"),
                           .emits_cells = op.IsWanted("Cell"),
                           .order = {1, 2, 0, 3}};
  const Values results = ApplyRagged(op, b, layer, weights, bias, peepholes);
  op.SetOutput("Hidden", results[0]);
  if (layer.emits_cells) op.SetOutput("Cell", results[3]);
}

void ConvertCrfDecoding(Site& op, GraphBuilder& b) {
  const Value emissions = op.Input("Emission");
  const Value table = op.Input("Transition");
  const Values parts = compose::Split(b, table, 0, {1, 1, table.dim(0) - 2});
  const compose::TagScores scores = {parts[2], compose::Squeeze(b, parts[0], {0}),
                                     compose::Squeeze(b, parts[1], {0})};
  const Value lengths = op.Optional("Length");
  Value tags;
  if (lengths) {
    tags = compose::BestPaddedPaths(b, emissions, scores, lengths).tags;
  } else {
    const Values paths = b.ApplyAll(Viterbi{}, {emissions, scores.transitions, scores.first,
                                                scores.last, op.Lod("Emission").back()});
    tags = compose::Unsqueeze(b, paths[1], {1});
  }
  if (const Value labels = op.Optional("Label")) {
    Value right =
        compose::Compared(b, Compare::Fn::kEqual, tags, compose::Reshaped(b, labels, tags.shape()));
    if (lengths) {
      right = compose::And(
          b, right,
          compose::Compared(b, Compare::Fn::kLess, compose::Arange(b, tags.dim(1), lengths.dtype()),
                            compose::Reshaped(b, lengths, {tags.dim(0), 1})));
    }
    tags = compose::CastTo(b, right, DType::kInt64);
  }
  op.SetOutput("ViterbiPath", tags);
}

}  // namespace

Family RecurrentConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"crf_decoding", ConvertCrfDecoding},
      {"gru", ConvertGru},
      {"lstm", ConvertLstm},
      {"rnn", ConvertRnn},
  };
  return kTable;
}

}  // namespace proa::core::paddle
