#include "ops/recurrent.h"

#include <algorithm>

#include <numeric>
#include "graph/enum_fields.h"

namespace proa::core {
namespace {

using Cell = Recurrent::Cell;

/// One step of one sequence, in double precision.
struct Step {
  const Recurrent& op;
  const float* products;
  const float* weights;
  const float* extra;
  std::span<float> hidden;
  std::span<float> cell;

  int64_t units() const { return std::ssize(hidden); }
  double Input(int64_t gate, int64_t unit) const {
    return products[op.PlaceOf(gate) * units() + unit];
  }
  double Extra(int64_t part, int64_t unit) const {
    return extra != nullptr ? extra[part * units() + unit] : 0;
  }
  double Product(const std::vector<double>& state, int64_t gate, int64_t unit) const {
    double sum = 0;
    for (int64_t k = 0; k < units(); ++k) {
      sum += state[k] * weights[(k * op.gates() + op.PlaceOf(gate)) * units() + unit];
    }
    return sum;
  }
  double Activated(const Unary& activation, double sum) const {
    return activation(std::clamp<double>(sum, -op.clip, op.clip));
  }

  void Take() const {
    const std::vector<double> old(hidden.begin(), hidden.end());
    const auto sum = [&](int64_t gate, int64_t k) {
      return Input(gate, k) + Product(old, gate, k);
    };
    std::vector<double> reset = old;
    if (op.cell == Cell::kGruResetFirst) {
      for (int64_t k = 0; k < units(); ++k) reset[k] *= Activated(op.gate, sum(0, k));
    }
    for (int64_t k = 0; k < units(); ++k) {
      double next = 0;
      if (op.cell == Cell::kPlain) {
        next = Activated(op.candidate, sum(0, k));
      } else if (op.cell == Cell::kLstm) {
        const double in = Activated(op.gate, sum(0, k) + Extra(0, k) * cell[k]);
        const double forget =
            op.complements ? 1 - in : Activated(op.gate, sum(1, k) + Extra(1, k) * cell[k]);
        cell[k] = static_cast<float>(forget * cell[k] + in * Activated(op.candidate, sum(2, k)));
        next = Activated(op.gate, sum(3, k) + Extra(2, k) * cell[k]) * op.output(cell[k]);
      } else {
        double recurrent = Product(reset, 2, k) + Extra(0, k);
        if (op.cell == Cell::kGru) recurrent *= Activated(op.gate, sum(0, k));
        const double update = Activated(op.gate, sum(1, k));
        const double kept = op.complements ? 1 - update : update;
        next = kept * old[k] + (1 - kept) * Activated(op.candidate, Input(2, k) + recurrent);
      }
      hidden[k] = static_cast<float>(next);
    }
  }
};

}  // namespace

RecurrentBatch::RecurrentBatch(const Call& call)
    : lengths_(call.Optional(Recurrent::kLengths)),
      steps_(call.inputs[Recurrent::kProducts].shape[0]),
      size_(call.outputs[1].shape[1]) {
  if (call.inputs[Recurrent::kProducts].rank() == 2) {
    packed_.emplace(lengths_, steps_);
    return;
  }
  for (int64_t sequence = 0; sequence < size_; ++sequence) {
    const int64_t length = Length(sequence);
    Require<InputError>(length >= 0 && length <= steps_,
                        "a sequence's length must be from 0 to {}, but is {}", steps_, length);
  }
}

void RecurrentBatch::ClearPadding(const Call& call) const {
  for (int64_t sequence = 0; !packed_ && sequence < size_; ++sequence) {
    for (size_t result = 0; result < call.outputs.size(); result += 3) {
      const View all = call.outputs[result];
      for (int64_t t = Length(sequence); t < steps_; ++t) {
        std::fill_n(&all.at(t, sequence, 0), all.columns(), 0.0F);
      }
    }
  }
}

int64_t RecurrentBatch::Length(int64_t sequence) const {
  if (packed_) return (*packed_)[sequence].size();
  return lengths_ ? lengths_.at<int64_t>(sequence) : steps_;
}

RecurrentBatch::Walk RecurrentBatch::WalkOf(int64_t sequence, bool backward) const {
  const int64_t first = packed_ ? (*packed_)[sequence].begin : sequence;
  const int64_t stride = packed_ ? 1 : size_;
  const int64_t length = Length(sequence);
  if (!backward) return {first, stride, length};
  return {first + (length - 1) * stride, -stride, length};
}

void LoadState(const View& states, int64_t direction, int64_t sequence, std::span<float> to) {
  if (states) {
    std::copy_n(&states.at(direction, sequence, 0), to.size(), to.begin());
  } else {
    std::ranges::fill(to, 0.0F);
  }
}

void Recurrent::Visit(Fields& field) {
  field("cell", cell);
  field("direction", direction);
  field("gate", gate);
  field("candidate", candidate);
  field("output", output);
  field("clip", clip);
  field("complements", complements);
  field("emits_cells", emits_cells);
  field("order", order);
}

std::vector<TensorType> Recurrent::Infer(const Operands& in) const {
  Dims shape = in.Float(kProducts).shape();
  Require(shape.size() == 2 || shape.size() == 3, "the products must have 2 or 3 axes, but are {}",
          in[kProducts].type());
  Require(clip > 0, "clip must be positive, got {}", clip);
  std::vector<int64_t> in_order(gates());
  std::iota(in_order.begin(), in_order.end(), 0);
  Require(order.empty() || std::ranges::is_permutation(order, in_order),
          "{} is not an order of {} gates", Listed(order), gates());
  const Dim batch = shape.size() == 2 ? SequenceCount(in, kLengths) : shape[1];
  if (in.Optional(kLengths)) {
    in.sizes().RequireEqual(SequenceCount(in, kLengths), batch, "the number of lengths");
  }
  const Dim units = in.Float(kWeights, 3).dim(1);
  in.RequireFloat(kWeights, {directions(), units, units * gates()}, "the recurrent weights");
  in.sizes().RequireEqual(shape.back(), units * gates() * directions(),
                          "the width of the products");
  const TensorType state = {DType::kFloat32, {directions(), batch, units}};
  if (in.Optional(kHidden)) in.RequireFloat(kHidden, state.shape, "the hidden state");
  if (in.Optional(kCell)) in.RequireFloat(kCell, state.shape, "the cell state");
  if (in.Optional(kExtra)) {
    Require(cell == Cell::kGru || cell == Cell::kLstm, "this cell takes no sixth operand");
    in.RequireFloat(kExtra, {directions(), units * (cell == Cell::kLstm ? 3 : 1)},
                    cell == Cell::kLstm ? "the peepholes" : "the recurrent bias");
  }
  shape.back() = units * directions();
  std::vector<TensorType> results = {{DType::kFloat32, shape}, state};
  Require(cell == Cell::kLstm || (!emits_cells && !in.Optional(kCell)),
          "only an LSTM has a cell state");
  if (cell == Cell::kLstm) results.push_back(state);
  if (emits_cells) results.push_back({DType::kFloat32, shape});
  return results;
}

void Recurrent::Reference(const Call& call) const {
  const RecurrentBatch batch(call);
  batch.ClearPadding(call);
  const View products = call.inputs[kProducts];
  const View extra = call.Optional(kExtra);
  const int64_t units = call.inputs[kWeights].shape[1];
  for (int64_t d = 0; d < directions(); ++d) {
    for (int64_t n = 0; n < batch.size(); ++n) {
      Step step = {.op = *this,
                   .weights = &call.inputs[kWeights].at(d, 0, 0),
                   .extra = extra ? &extra.at(d, 0) : nullptr,
                   .hidden = {&call.outputs[1].at(d, n, 0), static_cast<size_t>(units)}};
      if (cell == Cell::kLstm) step.cell = {&call.outputs[2].at(d, n, 0), step.hidden.size()};
      LoadState(call.Optional(kHidden), d, n, step.hidden);
      LoadState(call.Optional(kCell), d, n, step.cell);
      const auto [first, stride, length] = batch.WalkOf(n, IsBackward(d));
      for (int64_t t = 0; t < length; ++t) {
        const int64_t at = ((first + t * stride) * directions() + d) * units;
        step.products = products.as() + at * gates();
        step.Take();
        std::ranges::copy(step.hidden, call.outputs[0].as() + at);
        if (emits_cells) std::ranges::copy(step.cell, call.outputs[3].as() + at);
      }
    }
  }
}

std::string Recurrent::Details() const {
  return cell == Cell::kPlain ? "plain" : cell == Cell::kLstm ? "lstm" : "gru";
}

double Recurrent::Flops(const Call& call) const {
  return 2.0 * static_cast<double>(call.inputs[kProducts].rows() * call.inputs[kWeights].size());
}

}  // namespace proa::core
