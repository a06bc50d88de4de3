#include "api/compile.h"

#include <algorithm>

#include "api/engine_impl.h"
#include "base/processor.h"
#include "base/registry.h"
#include "cpu/kernels.h"
#include "optimize/optimize.h"

namespace proa::core {
namespace {

/// Above any machine's cores, and below what would exhaust one with threads.
constexpr int kMaxThreads = 1024;

/// Hides an operator from the optimizer, which would otherwise fuse it away from a user's kernel.
struct Pinned {
  static constexpr std::string_view kName = "Pinned";

  Op op;

  std::vector<TensorType> Infer(const Operands& in) const { return op.Infer(in); }
  void Reference(const Call& call) const { op.Reference(call); }
  Dims Parameters() const { return op.Parameters(); }
  void Visit(Fields&) {}
};

void OptimizeAround(Graph& graph, const KernelRegistry& users) {
  for (Node& node : graph.nodes()) {
    if (users.Find(node)) node.op = Pinned{node.op};
  }
  Optimize(graph);
  for (Node& node : graph.nodes()) {
    if (const Pinned* pinned = node.op.As<Pinned>()) node.op = Op(pinned->op);
  }
}

KernelRegistry Allowed(std::vector<KernelDefinition> definitions, const Options& options,
                       const Recipe& recipe) {
  KernelRegistry allowed;
  for (KernelDefinition& definition : definitions) {
    const KernelInfo& info = definition.info;
    if (recipe.allows ? recipe.allows(info)
                      : info.device == options.device && info.precision == options.precision) {
      allowed.Add(std::move(definition));
    }
  }
  return allowed;
}

}  // namespace

Options Resolved(Options options) {
  Require<InputError>(options.threads >= 0 && options.threads <= kMaxThreads,
                      "threads must be between 1 and {}, or 0 for all cores, but is {}",
                      kMaxThreads, options.threads);
  Require<UnsupportedError>(options.device == "cpu", "device '{}' is not available; there is 'cpu'",
                            options.device);
  Require<UnsupportedError>(options.precision == "fp32",
                            "precision '{}' is not available; there is 'fp32'", options.precision);
  Require<InputError>(options.max_batch >= 0 && options.max_workspace >= 0,
                      "max_batch and max_workspace must not be negative");
  if (options.threads == 0) options.threads = AvailableCores();
  options.instruction_set = cpu::NameOf(cpu::ChooseIsa(options.instruction_set));
  return options;
}

std::vector<KernelDefinition> AllKernels(const std::string& instruction_set) {
  KernelRegistry kernels;
  for (KernelDefinition& definition : Registry<KernelDefinition>::All())
    kernels.Add(std::move(definition));
  cpu::RegisterKernels(kernels, cpu::ChooseIsa(instruction_set));
  return kernels.all();
}

Engine Compile(Model model, const Options& options, const Recipe& recipe) {
  const ScopedFloatMode mode;
  Graph& graph = model.graph;
  if (!model.is_optimized) graph.constraints().PinDeclaredProducts();
  if (!model.is_optimized && recipe.optimizes) {
    OptimizeAround(graph, Allowed(Registry<KernelDefinition>::All(), options, recipe));
  }
  graph.EraseUnused();
  Lowering lowering =
      cpu::Lower(graph, Allowed(AllKernels(options.instruction_set), options, recipe));
  if (recipe.after_lowering) recipe.after_lowering(graph);
  return Engine(std::make_shared<Engine::Impl>(std::move(model), options, std::move(lowering)));
}

}  // namespace proa::core
