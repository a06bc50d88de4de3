#include "ops/recurrent.h"

#include <algorithm>
#include <numeric>

#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/simd/cells.h"

namespace proa::core::cpu {
namespace {

/// Fewer sequences would share each read of the weights less; more would gain nothing.
constexpr int64_t kMostSequences = 48;

/// Directions and sequences are independent, so a task takes some through all of time without ever
/// waiting for another thread. It holds them by falling length, so those still running come first.
class RecurrentKernel final : public Kernel {
 public:
  RecurrentKernel(const Recurrent& op, const View& weights, Isa isa, Precision precision)
      : op_(op), isa_(isa), cells_(&CellsFor(isa)), units_(weights.shape[1]) {
    const int64_t width = weights.columns();
    const int64_t early = op.cell == Recurrent::Cell::kGruResetFirst ? 2 * units_ : width;
    for (int64_t direction = 0; direction < op.directions(); ++direction) {
      const float* own = &weights.at(direction, 0, 0);
      early_.emplace_back(isa, units_, early, precision).Pack({own, width});
      if (early < width)
        late_.emplace_back(isa, units_, units_, precision).Pack({own + early, width});
    }
    for (const auto* matrices : {&early_, &late_}) {
      for (const PackedMatrix& matrix : *matrices)
        product_floats_ = std::max(product_floats_, Gemm::ScratchFloats(matrix));
    }
  }

  bool HasPacked(size_t operand) const override { return operand == Recurrent::kWeights; }
  bool CanUnpack(size_t operand) const override { return HasPacked(operand); }
  void Unpack(size_t, const View& to) const override {
    for (size_t d = 0; d < early_.size(); ++d) early_[d].Unpack(&to.at(d, 0, 0), to.columns());
    for (size_t d = 0; d < late_.size(); ++d)
      late_[d].Unpack(&to.at(d, 0, 2 * units_), to.columns());
  }

  void Run(const Call& call) const override {
    const RecurrentBatch batch(call);
    batch.ClearPadding(call);
    const std::span order(reinterpret_cast<int64_t*>(call.workers.SharedScratch(2 * batch.size())),
                          batch.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](int64_t i) { return batch.Length(i); });

    // The tasks of a round take its sequences in turn, which gives them all the same work.
    const int64_t cycles = call.outputs[0].size() * op_.gates() * (units_ / 32 + 1);
    const int64_t threads =
        std::min<int64_t>(call.workers.TasksFor(cycles), call.workers.threads());
    const int64_t across = std::clamp<int64_t>(threads / op_.directions(), 1, batch.size());
    const int64_t rounds = CeilDiv(batch.size(), across * kMostSequences);
    call.workers.For(
        op_.directions() * across * rounds,
        product_floats_ + kMostSequences * units_ * (op_.gates() + 2),
        [&](int64_t task, float* scratch) {
          const Range round = Range{0, batch.size()}.Part(task % rounds, rounds);
          std::array<int64_t, kMostSequences> own;
          size_t count = 0;
          for (int64_t i = round.begin + task / rounds % across; i < round.end; i += across) {
            own[count++] = order[i];
          }
          Recur(call, batch, task / rounds / across, std::span(own).first(count), scratch);
        });
  }

 private:
  void Recur(const Call& call, const RecurrentBatch& batch, int64_t direction,
             std::span<const int64_t> sequences, float* scratch) const {
    const int64_t width = op_.gates() * units_;
    float* sums = scratch + product_floats_;
    std::array<int64_t, kMostSequences> offsets;
    const View extra = call.Optional(Recurrent::kExtra);
    CellStep step = {.op = &op_,
                     .sequences = std::ssize(sequences),
                     .units = units_,
                     .gates = {},
                     .sums = sums,
                     .hidden = sums + kMostSequences * width,
                     .cell = sums + kMostSequences * (width + units_),
                     .offsets = offsets.data(),
                     .products = call.inputs[Recurrent::kProducts].as(),
                     .all_hidden = call.outputs[0].as(),
                     .all_cells = op_.emits_cells ? call.outputs[3].as() : nullptr,
                     .extra = extra ? &extra.at(direction, 0) : nullptr};
    for (int64_t gate = 0; gate < op_.gates(); ++gate)
      step.gates[gate] = op_.PlaceOf(gate) * units_;
    const auto row = [&](float* states, size_t i) {
      return std::span(states + i * units_, units_);
    };
    int64_t advance = 0;
    for (size_t i = 0; i < sequences.size(); ++i) {
      const auto [first, stride, length] = batch.WalkOf(sequences[i], op_.IsBackward(direction));
      offsets[i] = (first * op_.directions() + direction) * units_;
      advance = stride * op_.directions() * units_;
      LoadState(call.Optional(Recurrent::kHidden), direction, sequences[i], row(step.hidden, i));
      LoadState(call.Optional(Recurrent::kCell), direction, sequences[i], row(step.cell, i));
    }

    Gemm early(isa_, early_[direction], scratch);
    std::optional<Gemm> late;
    if (!late_.empty()) late.emplace(isa_, late_[direction], scratch);
    for (int64_t time = 0;; ++time) {
      while (step.sequences > 0 && batch.Length(sequences[step.sequences - 1]) <= time) {
        --step.sequences;
      }
      if (step.sequences == 0) break;
      early.Add(step.sequences, {step.hidden, units_}, {sums, width});
      early.Flush();
      if (late) {
        cells_->reset(step);
        late->Add(step.sequences, {step.cell, units_}, {sums + 2 * units_, width});
        late->Flush();
      }
      cells_->advance(step);
      for (int64_t i = 0; i < step.sequences; ++i) offsets[i] += advance;
    }

    for (size_t i = 0; i < sequences.size(); ++i) {
      std::ranges::copy(row(step.hidden, i), &call.outputs[1].at(direction, sequences[i], 0));
      if (op_.cell != Recurrent::Cell::kLstm) continue;
      std::ranges::copy(row(step.cell, i), &call.outputs[2].at(direction, sequences[i], 0));
    }
  }

  Recurrent op_;
  Isa isa_;
  const CellRoutines* cells_;
  int64_t units_;
  /// By direction: the weights of the hidden state, and those that must wait for the reset gate.
  std::vector<PackedMatrix> early_;
  std::vector<PackedMatrix> late_;
  /// What the products need at the start of the scratch.
  int64_t product_floats_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> MakeRecurrent(const Node& node, Isa isa, Precision precision) {
  const Recurrent& op = *node.op.As<Recurrent>();
  const View weights = ConstantOperand(node, Recurrent::kWeights);
  const bool suits = SuitsCells(op.gate) && SuitsCells(op.candidate) && SuitsCells(op.output);
  const bool splits = op.cell != Recurrent::Cell::kGruResetFirst || op.PlaceOf(2) == 2;
  if (!weights || weights.size() == 0 || !suits || !splits) return nullptr;
  if (!Suits(precision, isa, weights.shape[1], weights.columns())) return nullptr;
  return std::make_unique<RecurrentKernel>(op, weights, isa, precision);
}

}  // namespace proa::core::cpu
