#include <algorithm>

#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/simd/rows.h"
#include "ops/recurrent.h"

namespace proa::core::cpu {
namespace {

/// Directions and sequences are independent, so a task takes some through all of time without ever
/// waiting for another thread.
class LstmKernel final : public Kernel {
 public:
  LstmKernel(const Lstm& op, const View& weights, Isa isa)
      : op_(op), isa_(isa), rows_(&RowsFor(isa)) {
    for (int64_t direction = 0; direction < op.directions(); ++direction) {
      weights_.emplace_back(isa, weights.shape[1], weights.shape[2])
          .Pack({&weights.at(direction, 0, 0), weights.shape[2]});
    }
  }

  bool HasPacked(size_t operand) const override { return operand == Lstm::kWeights; }

  void Run(const Call& call) const override {
    // Fewer sequences would share each read of the weights less; more would gain nothing.
    constexpr int64_t kMostSequences = 24;
    const int64_t batch = call.inputs[Lstm::kProducts].shape[1];
    const int64_t tasks = call.workers.TasksFor(call.inputs[Lstm::kProducts].rows() *
                                                op_.directions() * weights_[0].CyclesPerRow());
    const int64_t parts =
        std::clamp(std::min<int64_t>(tasks, call.workers.threads()) / op_.directions(),
                   CeilDiv(batch, kMostSequences), batch);
    call.workers.For(op_.directions() * parts, kMostSequences * weights_[0].columns(),
                     [&](int64_t task, float* gates) {
                       Recur(call, task / parts, Range{0, batch}.Part(task % parts, parts), gates);
                     });
  }

 private:
  void Recur(const Call& call, int64_t direction, Range sequences, float* gates) const {
    const View products = call.inputs[Lstm::kProducts];
    const View lengths = call.Optional(Lstm::kLengths);
    const int64_t steps = products.shape[0];
    const int64_t units = weights_[direction].depth();
    const auto state_in = [&](const View& view) { return &view.at(direction, sequences.begin, 0); };
    float* hidden = state_in(call.outputs[1]);
    float* cell = state_in(call.outputs[2]);
    std::copy_n(state_in(call.inputs[Lstm::kHidden]), sequences.size() * units, hidden);
    std::copy_n(state_in(call.inputs[Lstm::kCell]), sequences.size() * units, cell);

    Gemm gemm(isa_, weights_[direction]);
    for (int64_t step = 0; step < steps; ++step) {
      const int64_t time = op_.TimeAt(direction, step, steps);
      gemm.Add(sequences.size(), {hidden, units}, {gates, 4 * units},
               {&products.at(time, sequences.begin, direction * 4 * units), products.columns()});
      gemm.Flush();
      for (int64_t i = 0; i < sequences.size(); ++i) {
        float* out = &call.outputs[0].at(time, sequences.begin + i, direction * units);
        if (lengths && time >= lengths.at<int64_t>(sequences.begin + i)) {
          std::fill_n(out, units, 0.0F);
        } else {
          rows_->lstm_step(gates + i * 4 * units, cell + i * units, hidden + i * units, units);
          std::copy_n(hidden + i * units, units, out);
        }
      }
    }
  }

  Lstm op_;
  Isa isa_;
  const RowRoutines* rows_;
  /// By direction.
  std::vector<PackedMatrix> weights_;
};

}  // namespace

std::unique_ptr<Kernel> MakeLstm(const Node& node, Isa isa) {
  const View weights = ConstantOperand(node, Lstm::kWeights);
  return weights ? std::make_unique<LstmKernel>(*node.op.As<Lstm>(), weights, isa) : nullptr;
}

}  // namespace proa::core::cpu
