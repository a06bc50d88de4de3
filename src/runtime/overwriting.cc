#include "runtime/overwriting.h"

#include "base/stopwatch.h"

namespace proa::core {
namespace {

class Overwrite final : public Schedule {
 public:
  explicit Overwrite(std::span<const LoweredNode> nodes)
      : kernels_{nodes[0].choice.kernel.get(), nodes[1].choice.kernel.get()} {}

  void Run(std::span<const Call> calls, std::span<Share> shares) const override {
    const std::span<const View> result = calls[1].outputs;
    Workers& workers = calls[0].workers;
    const std::array in_place = {Call{calls[0].inputs, result, calls[0].parameters, workers},
                                 Call{result, result, calls[1].parameters, workers}};
    for (size_t i = 0; i < kernels_.size(); ++i) {
      const Stopwatch stopwatch(!shares.empty());
      kernels_[i]->Run(in_place[i]);
      if (!shares.empty())
        shares[i] = {shares[i].time + stopwatch.Seconds(), workers.TakeMostTasks()};
    }
  }

 private:
  std::array<const Kernel*, 2> kernels_;
};

bool IsPlainHostKernel(const LoweredUnit& unit) {
  const LoweredNode& only = unit.nodes[0];
  return unit.nodes.size() == 1 && only.choice.kernel && !only.on_device &&
         only.node->outputs.size() == 1 && !only.node->op.updates_in_place();
}

}  // namespace

Lowering JoinOverwrites(Lowering lowering) {
  for (size_t i = 1; i < lowering.size(); ++i) {
    LoweredUnit& earlier = lowering[i - 1];
    LoweredUnit& unit = lowering[i];
    if (!IsPlainHostKernel(earlier) || !IsPlainHostKernel(unit)) continue;
    const Value between = earlier.nodes[0].node->outputs[0];
    if (!unit.nodes[0].choice.kernel->WorksInPlace() || !between.HasSoleUse() ||
        unit.nodes[0].node->inputs != Values{between})
      continue;
    unit.nodes.insert(unit.nodes.begin(), std::move(earlier.nodes[0]));
    earlier.nodes.clear();
    unit.schedule = std::make_unique<Overwrite>(unit.nodes);
  }
  std::erase_if(lowering, [](const LoweredUnit& unit) { return unit.nodes.empty(); });
  return lowering;
}

}  // namespace proa::core
