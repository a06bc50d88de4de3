#include "base/arithmetic.h"
#include "formats/paddle/converters.h"

// Matrix products, and the recurrent layer that is built on them.

namespace proa::paddle {
namespace {

Value Multiply(Site& op, GraphBuilder& b, bool transpose_x, bool transpose_y) {
  Value x = op.Input("X");
  Value y = op.Input("Y");
  if (transpose_x) x = idioms::MatrixTransposed(b, x);
  if (transpose_y) y = idioms::MatrixTransposed(b, y);
  return compose::MatrixProduct(b, x, y);
}

void ConvertMatmul(Site& op, GraphBuilder& b) {
  op.Expect("head_number", 1);
  const Value product = Multiply(op, b, op.Flag("transpose_X"), op.Flag("transpose_Y"));
  op.SetOutput(idioms::Times(b, product, op.Float("alpha", 1)));
}

void ConvertMatmulV2(Site& op, GraphBuilder& b) {
  op.SetOutput(Multiply(op, b, op.Flag("trans_x"), op.Flag("trans_y")));
}

/// Each operand is a matrix whose rows are its leading axes.
void ConvertMul(Site& op, GraphBuilder& b) {
  op.Ignore({"scale_x", "scale_y", "scale_out"});  // For oneDNN's INT8 kernel.
  const Value x = op.Input("X");
  const Value y = op.Input("Y");
  const int64_t y_rows = NormalizeAxis(op.Int("y_num_col_dims", 1), y.rank());
  const Value rows = compose::Flatten(b, x, op.Int("x_num_col_dims", 1), -1);
  const Value product = compose::MatrixProduct(b, rows, idioms::AsMatrix(b, y, y_rows));
  Dims shape(rows.shape().begin(), rows.shape().end() - 1);
  shape.insert(shape.end(), y.shape().begin() + y_rows, y.shape().end());
  op.SetOutput(compose::Reshaped(b, product, std::move(shape)));
}

void ConvertRnn(Site& op, GraphBuilder& b) {
  Require(op.Has("mode"), "attribute 'mode' is missing");
  op.Choice("mode", {"LSTM"});
  op.Ignore({"input_size", "hidden_size", "seed"});  // The weights have the sizes.
  op.IgnoreInput("DropoutState");
  if (op.Float("dropout_prob", 0) != 0) op.Expect("is_test", 1);
  const int64_t layers = op.Int("num_layers", 1);
  const int64_t directions = op.Flag("is_bidirec") ? 2 : 1;

  // Two matrices for each layer and direction, and after them all two biases for each, if any.
  const Values weights = op.Inputs("WeightList");
  const int64_t matrices = CheckedMul(layers, 2 * directions);
  const bool has_biases = std::ssize(weights) != matrices;
  Require(layers > 0 && std::ssize(weights) == CheckedMul(matrices, has_biases ? 2 : 1),
          "{} weights do not make {} layers with {} directions", weights.size(), layers,
          directions);
  const Values states = op.Inputs("PreState");
  Require(states.size() == 2, "an LSTM has 2 states, not {}", states.size());
  Values hidden = compose::Split(b, states[0], 0, Dims(layers, directions));
  Values cell = compose::Split(b, states[1], 0, Dims(layers, directions));

  Value x = op.Input("Input");
  for (int64_t index = 0; index < layers; ++index) {
    const auto stacked = [&](int64_t offset) {
      Values parts;
      for (int64_t direction = 0; direction < directions; ++direction) {
        parts.push_back(weights[2 * (index * directions + direction) + offset]);
      }
      return compose::Stack(b, std::move(parts), 0);
    };
    const idioms::LstmLayer layer = {
        .direction = directions == 2 ? Lstm::Direction::kBoth : Lstm::Direction::kForward,
        .input_weights = stacked(0),
        .recurrent_weights = stacked(1),
        .bias = has_biases ? compose::Add(b, stacked(matrices), stacked(matrices + 1)) : Value(),
        .hidden = hidden[index],
        .cell = cell[index],
        .lengths = op.Optional("SequenceLength")};
    const Values results = idioms::ApplyLstm(b, x, layer);
    x = results[0];
    hidden[index] = results[1];
    cell[index] = results[2];
  }
  op.SetOutput(x);
  op.SetOutputs("State", {compose::Concatenate(b, hidden, 0), compose::Concatenate(b, cell, 0)});
}

}  // namespace

Family ProductConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"bmm", ConvertMatmulV2}, {"matmul", ConvertMatmul}, {"matmul_v2", ConvertMatmulV2},
      {"mul", ConvertMul},      {"rnn", ConvertRnn},
  };
  return kTable;
}

}  // namespace proa::paddle
