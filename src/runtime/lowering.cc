#include "runtime/lowering.h"

#include <unordered_map>

#include "ops/control.h"
#include "ops/movement.h"
#include "ops/sizes.h"

namespace proa::core {

bool RunsKernel(const Op& op) {
  return op.As<Reshape>() == nullptr && op.As<BindSizes>() == nullptr &&
         op.As<Boundary>() == nullptr;
}

Lowering ChooseKernels(Graph& graph, const KernelRegistry& kernels) {
  Lowering lowering;
  std::unordered_map<Value, size_t, Value::Hash> packed_uses;
  for (const Node& node : graph.nodes()) {
    LoweredNode& lowered = lowering.emplace_back().nodes.emplace_back(LoweredNode{&node, {}});
    if (!RunsKernel(node.op)) continue;
    try {
      lowered.choice = kernels.Choose(node);
    } catch (...) {
      RethrowWithContext(node.origin);
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value input = node.inputs[i];
      if (input && lowered.choice.kernel->CanUnpack(i) &&
          ++packed_uses[input] == input.users().size() && !input.is_output()) {
        graph.ReleaseConstant(input, [kernel = lowered.choice.kernel.get(), i,
                                      dtype = input.dtype(), shape = input.constant()->shape()] {
          const Tensor elements(dtype, shape);
          kernel->Unpack(i, ViewOf(elements));
          return elements;
        });
      }
    }
  }
  return lowering;
}

}  // namespace proa::core
