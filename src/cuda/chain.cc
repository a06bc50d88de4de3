#include "cuda/launchers.h"

namespace proa::core::cuda {

std::unique_ptr<Kernel> MakeChain(const Node& node, const Target&) {
  const Chain& chain = *node.op.As<Chain>();
  const size_t inputs = node.inputs.size();
  ChainProgram program = {.input_count = static_cast<int>(inputs),
                          .step_count = static_cast<int>(chain.steps.size())};
  for (size_t i = 0; i < chain.steps.size(); ++i) {
    const auto& [op, a, b] = chain.steps[i];
    if (!std::visit([](const auto& f) { return IsImplemented(f); }, op)) return nullptr;
    const auto* binary = std::get_if<Binary>(&op);
    ChainProgram::Step& step = program.steps[i];
    step = binary != nullptr ? ChainProgram::Step{.binary = binary->fn, .is_binary = true}
                             : ChainProgram::Step{std::get<Unary>(op)};
    step.a = static_cast<uint8_t>(a);
    step.b = static_cast<uint8_t>(binary != nullptr ? b : a);
    for (const size_t operand : {step.a, step.b}) {
      if (operand >= inputs && operand - inputs + 1 < i)
        program.steps[operand - inputs].is_kept = true;
    }
  }
  return KernelOf(Affinity::kEither, [program](const Call& call, Stream& stream) {
    const View y = call.outputs[0];
    ChainProgram p = program;
    std::array<PerAxis, Chain::kMaxInputs> room = {};
    const std::span strides = std::span(room).first(call.inputs.size());
    for (size_t i = 0; i < strides.size(); ++i)
      strides[i] = BroadcastStrides(call.inputs[i].shape, y.rank());
    PerAxis shape = PerAxisOf(y.shape);
    const size_t last = Coalesce(shape, y.rank(), strides) - 1;
    for (size_t i = 0; i < strides.size(); ++i) {
      p.inputs[i] = call.inputs[i].as();
      if (strides[i][last] == 0) p.stretched |= 1U << i;
    }
    p.y = y.as();
    p.columns = Int(shape[last]);
    p.rows = Int(y.size() / p.columns);
    p.quads = QuadsOf(p.columns);
    p.row_starts = WalkOf<Chain::kMaxInputs>(shape, last, strides);
    stream.LaunchItems(p, p.rows * QuadsOf(p.columns));
  });
}

}  // namespace proa::core::cuda
