#include "runtime/placement.h"

#include <cmath>

#include "ops/control.h"
#include "ops/movement.h"
#include "runtime/min_cut.h"

namespace proa::core {
namespace {

constexpr size_t kDevice = MinCut::kSource;
constexpr size_t kHost = MinCut::kSink;

/// A copy takes about as long to start and to wait for as to move this many bytes.
constexpr double kBytesPerCopy = 256 << 10;
/// Each turn of a loop waits for the device. That pays only for weights of at least this size.
constexpr size_t kLeastBytesInLoop = 1 << 20;

bool HasLargeWeights(const Node& node) {
  return std::ranges::any_of(node.inputs, [](Value x) {
    return x && x.constant() != nullptr && x.constant()->bytes() >= kLeastBytesInLoop;
  });
}

}  // namespace

Placement Place(const Graph& graph, const KernelRegistry& kernels) {
  Placement placement;
  MinCut cut;
  std::unordered_map<const Node*, size_t> vertices;
  // A value is copied if the node that computes it and those that read it are not all on one side.
  std::unordered_map<Value, std::vector<size_t>, Value::Hash> ends;
  Values values;
  for (const GraphInput& input : graph.inputs()) values.push_back(input.value);
  int loops = 0;
  for (const Node& node : graph.nodes()) {
    if (const auto* boundary = node.op.As<Boundary>()) {
      loops += boundary->kind == Boundary::Kind::kLoop ? 1 : 0;
      loops -= boundary->kind == Boundary::Kind::kEndLoop ? 1 : 0;
    }
    std::optional<KernelRegistry::Choice> choice = kernels.Find(node);
    const Kernel* kernel = choice ? choice->kernel.get() : nullptr;
    size_t vertex = kHost;
    if (kernel != nullptr || node.op.As<Reshape>() != nullptr) {
      const bool insists = kernel != nullptr && kernel->affinity() == Affinity::kDevice &&
                           (loops == 0 || HasLargeWeights(node));
      vertex = vertices[&node] = insists ? kDevice : cut.AddVertex();
      placement[&node] = std::move(choice).value_or(KernelRegistry::Choice());
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      ends[node.inputs[i]].push_back(kernel != nullptr && kernel->ReadsOnHost(i) ? kHost : vertex);
    }
    for (const Value output : node.outputs) ends[values.emplace_back(output)].push_back(vertex);
  }
  for (const Value value : values) {
    // Whole numbers add up exactly, so that equal costs tie.
    cut.AddGroup(ends[value],
                 1 + std::floor(std::min(TypicalBytes(graph, value) / kBytesPerCopy, 1e6)));
  }
  const std::vector<bool> on_device = std::move(cut).Solve();
  std::erase_if(placement, [&](const auto& entry) { return !on_device[vertices[entry.first]]; });
  return placement;
}

}  // namespace proa::core
