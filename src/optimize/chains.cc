// Gathers the elementwise operators that no layer took into chains, each one pass over memory.

#include <algorithm>

#include "ops/elementwise.h"
#include "optimize/rewrite.h"

namespace proa::core {
namespace {

Value StartChain(Value root, GraphBuilder& b) {
  if (root.dtype() != DType::kFloat32) return {};
  const Values& inputs = root.producer()->inputs;
  if (const auto* unary = ProducedBy<Unary>(root)) return b.Apply(Chain{{{*unary, 0}}}, inputs);
  if (const auto* binary = ProducedBy<Binary>(root))
    return b.Apply(Chain{{{*binary, 0, 1}}}, inputs);
  return {};
}

/// The chain of `root`, with the steps of the chain of its operand `inner` before its own.
Value Merge(GraphBuilder& b, Value inner, Value root) {
  Values inputs;
  for (const Value result : {inner, root}) {
    for (const Value x : result.producer()->inputs) {
      if (x != inner && std::ranges::count(inputs, x) == 0) inputs.push_back(x);
    }
  }
  Chain merged;
  for (const Value result : {inner, root}) {
    const Values& own = result.producer()->inputs;
    const size_t first_step = inputs.size() + merged.steps.size();
    const auto renumber = [&](size_t operand) -> size_t {
      if (operand >= own.size()) return first_step + operand - own.size();
      if (own[operand] == inner) return first_step - 1;
      return std::ranges::find(inputs, own[operand]) - inputs.begin();
    };
    for (const Chain::Step& step : ProducedBy<Chain>(result)->steps) {
      merged.steps.push_back({step.op, renumber(step.a), renumber(step.b)});
    }
  }
  if (inputs.size() > Chain::kMaxInputs || merged.steps.size() > Chain::kMaxSteps) return {};
  return b.Apply(std::move(merged), std::move(inputs));
}

Value MergeChains(Value root, GraphBuilder& b) {
  if (ProducedBy<Chain>(root) == nullptr) return {};
  const auto is_root = [&](const Node* user) { return user == root.producer(); };
  for (const Value x : root.producer()->inputs) {
    // An operand that is stretched would be computed many times over.
    if (ProducedBy<Chain>(x) == nullptr || x.is_output() ||
        x.producer()->region != root.producer()->region ||
        !std::ranges::all_of(x.users(), is_root) || !SameShape(x.shape(), root.shape())) {
      continue;
    }
    if (const Value merged = Merge(b, x, root)) return merged;
  }
  return {};
}

}  // namespace

Rules ChainRules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"start chain", StartChain},
      {"merge chains", MergeChains},
  });
  return kRules;
}

}  // namespace proa::core
