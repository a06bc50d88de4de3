#include "formats/onnx/converters.h"
#include "ops/compose_sequence.h"

namespace proa::core::onnx {
namespace {

using Cell = Recurrent::Cell;

Recurrent::Direction ReadDirection(Site& op) {
  const std::string_view name = op.Choice("direction", {"forward", "reverse", "bidirectional"});
  if (name == "forward") return Recurrent::Direction::kForward;
  return name == "reverse" ? Recurrent::Direction::kBackward : Recurrent::Direction::kBoth;
}

/// The alphas and betas are listed only for the activations that have them.
std::vector<Unary> ReadActivations(Site& op) {
  std::vector<double> alphas = op.Floats("activation_alpha");
  std::vector<double> betas = op.Floats("activation_beta");
  const auto next = [](std::vector<double>& list, float fallback) {
    if (list.empty()) return fallback;
    const auto value = static_cast<float>(list.front());
    list.erase(list.begin());
    return value;
  };
  using enum Unary::Fn;
  const auto read = [&](const std::string& name) -> Unary {
    if (name == "Sigmoid") return {kSigmoid};
    if (name == "Tanh") return {kTanh};
    if (name == "Relu") return Unary::Relu();
    if (name == "Softplus") return {kSoftplus};
    if (name == "Elu") return {kElu, next(alphas, 1)};
    if (name == "LeakyRelu") return {kLeakyRelu, next(alphas, 0.01F)};
    if (name == "Affine") return {kClamp, next(alphas, 1), next(betas, 0)};
    if (name == "HardSigmoid") return Unary::HardSigmoid(next(alphas, 0.2F), next(betas, 0.5F));
    Fail<UnsupportedError>("activation {} is not supported", name);
  };
  std::vector<Unary> activations;
  for (const std::string& name : op.Texts("activations")) activations.push_back(read(name));
  return activations;
}

void SetActivations(const std::vector<Unary>& listed, Recurrent& layer) {
  if (listed.empty()) return;
  std::vector slots = {&layer.candidate};
  if (layer.cell != Cell::kPlain) slots.insert(slots.begin(), &layer.gate);
  if (layer.cell == Cell::kLstm) slots.push_back(&layer.output);
  Require(listed.size() >= slots.size() * layer.directions(),
          "{} activations are needed, but there are {}", slots.size() * layer.directions(),
          listed.size());
  for (size_t i = 0; i < slots.size(); ++i) {
    *slots[i] = listed[i];
    Require<UnsupportedError>(
        layer.directions() == 1 || Op(listed[i]).fields() == Op(listed[i + slots.size()]).fields(),
        "activations that differ between the directions are not supported");
  }
}

void ConvertLayer(Site& op, GraphBuilder& b, Recurrent recurrent) {
  enum Input : uint8_t { kX, kW, kR, kBias, kLengths, kHidden, kCell, kPeepholes };
  op.Ignore({"output_sequence"});  // It says whether the first output is there.
  recurrent.direction = ReadDirection(op);
  recurrent.clip = op.Float("clip", recurrent.clip);
  SetActivations(ReadActivations(op), recurrent);
  const bool batch_first = op.Flag("layout");
  const auto swapped = [&](Value x) {
    return x && batch_first ? compose::MoveAxis(b, x, 0, 1) : x;
  };
  const Dim units = op.Input(kR).dim(2);
  if (op.Has("hidden_size")) b.sizes().RequireEqual(units, op.Int("hidden_size"), "hidden_size");
  Require(op.Input(kX).rank() == 3, "the input must have 3 axes, got {}", op.Input(kX).type());

  compose::RecurrentLayer layer = {.op = recurrent,
                                   .input_weights = op.Input(kW),
                                   .recurrent_weights = op.Input(kR),
                                   .hidden = swapped(op.Optional(kHidden)),
                                   .cell = swapped(op.Optional(kCell)),
                                   .lengths = op.Optional(kLengths)};
  if (const Value biases = op.Optional(kBias)) {
    const Values halves = compose::Split(b, biases, 1, Dims(2, units * recurrent.gates()));
    layer.input_bias = halves[0];
    layer.recurrent_bias = halves[1];
  }
  if (const Value peepholes = op.Optional(kPeepholes)) {
    const Values parts = compose::Split(b, peepholes, 1, Dims(3, units));
    layer.peepholes = compose::Concatenate(b, {parts[0], parts[2], parts[1]}, 1);
  }
  const Values results = compose::ApplyRecurrent(b, swapped(op.Input(kX)), layer);

  const Value y = compose::Reshaped(
      b, results[0], {results[0].dim(0), results[0].dim(1), recurrent.directions(), units});
  op.SetOutput(0, batch_first ? swapped(y) : compose::MoveAxis(b, y, 2, 1));
  for (size_t i = 1; i < results.size(); ++i) op.SetOutput(i, swapped(results[i]));
}

void ConvertRnn(Site& op, GraphBuilder& b) { ConvertLayer(op, b, {Cell::kPlain}); }

void ConvertGru(Site& op, GraphBuilder& b) {
  ConvertLayer(op, b,
               {.cell = op.Flag("linear_before_reset") ? Cell::kGru : Cell::kGruResetFirst,
                .order = {1, 0, 2}});
}

void ConvertLstm(Site& op, GraphBuilder& b) {
  ConvertLayer(
      op, b, {.cell = Cell::kLstm, .complements = op.Flag("input_forget"), .order = {0, 2, 3, 1}});
}

}  // namespace

Family RecurrentConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"GRU", ConvertGru},
      {"LSTM", ConvertLstm},
      {"RNN", ConvertRnn},
  };
  return kTable;
}

}  // namespace proa::core::onnx
