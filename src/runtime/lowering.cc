#include "runtime/lowering.h"

#include <algorithm>
#include <utility>

#include "ops/control.h"
#include "ops/movement.h"
#include "ops/sizes.h"

namespace proa::core {
namespace {

using PackedUses = std::unordered_map<Value, size_t, Value::Hash>;

/// Most of this time goes to packing weights. Throws for the first node that fails.
void CreateKernels(std::span<LoweredNode* const> nodes, const KernelRegistry& kernels,
                   ThreadPool* pool) {
  std::vector<std::exception_ptr> failures(nodes.size());
  const auto create = [&](int64_t index, int) {
    try {
      nodes[index]->choice = kernels.Choose(*nodes[index]->node);
    } catch (...) {
      failures[index] = std::current_exception();
    }
  };
  if (pool != nullptr) pool->For(std::ssize(nodes), create);
  for (int64_t i = 0; i < std::ssize(nodes); ++i) {
    if (pool == nullptr) create(i, 0);
    try {
      if (failures[i]) std::rethrow_exception(failures[i]);
    } catch (...) {
      RethrowWithContext(nodes[i]->node->origin);
    }
  }
}

void ReleasePacked(Graph& graph, const LoweredNode& lowered, PackedUses& packed_uses) {
  const Kernel* kernel = lowered.choice.kernel.get();
  for (size_t i = 0; i < lowered.node->inputs.size(); ++i) {
    const Value input = lowered.node->inputs[i];
    if (!input || !kernel->CanUnpack(i) || ++packed_uses[input] < input.users().size() ||
        input.is_output())
      continue;
    graph.ReleaseConstant(input,
                          [kernel, i, dtype = input.dtype(), shape = input.constant()->shape()] {
                            const Tensor elements(dtype, shape);
                            kernel->Unpack(i, ViewOf(elements));
                            return elements;
                          });
  }
}

}  // namespace

bool RunsKernel(const Op& op) {
  return op.As<Reshape>() == nullptr && op.As<BindSizes>() == nullptr &&
         op.As<Boundary>() == nullptr;
}

double TypicalBytes(const Graph& graph, Value value) {
  // Only the proportions of values matter, and those hardly depend on this.
  constexpr int64_t kTypicalSize = 64;
  auto bytes = static_cast<double>(SizeOf(value.dtype()));
  std::vector<int64_t> symbols;
  for (const Dim& size : value.shape()) {
    for (const int symbol : SymbolsOf(size)) {
      symbols.resize(std::max<size_t>(symbols.size(), symbol + 1));
      symbols[symbol] = graph.constraints().symbols()[symbol].declared.value_or(kTypicalSize);
    }
    bytes *= static_cast<double>(std::max<int64_t>(Evaluate(size, symbols), 1));
  }
  return bytes;
}

Lowering ChooseKernels(Graph& graph, const KernelRegistry& kernels, Placement placement,
                       ThreadPool* pool) {
  // The weights of a batch exist twice until it is done, so it is a small part of those before it.
  constexpr size_t kLeastBatchBytes = 2 << 20;
  size_t earlier_bytes = 0;
  Lowering lowering;
  PackedUses packed_uses;
  std::vector<LoweredNode*> batch;
  size_t bytes = 0;
  for (const Node& node : graph.nodes()) {
    LoweredNode& lowered = lowering.emplace_back().nodes.emplace_back(LoweredNode{&node, {}});
    if (auto placed = placement.extract(&node)) {
      lowered = {&node, std::move(placed.mapped()), true};
    } else if (RunsKernel(node.op)) {
      batch.push_back(&lowered);
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (const View constant = ConstantOperand(node, i)) bytes += constant.bytes();
      }
    }
    if (bytes < std::max(kLeastBatchBytes, earlier_bytes / 8) && &node != &graph.nodes().back())
      continue;
    earlier_bytes += bytes;
    CreateKernels(batch, kernels, std::exchange(bytes, 0) >= kLeastBatchBytes / 2 ? pool : nullptr);
    for (const LoweredNode* done : std::exchange(batch, {}))
      ReleasePacked(graph, *done, packed_uses);
  }
  return lowering;
}

}  // namespace proa::core
