#include "api/compile.h"

#include <algorithm>
#include <charconv>

#include "api/engine_impl.h"
#include "base/processor.h"
#include "base/registry.h"
#include "cpu/kernels.h"
#include "cpu/pipeline/pipeline.h"
#include "cuda/excitation.h"
#include "cuda/kernels.h"
#include "optimize/optimize.h"
#include "runtime/overwriting.h"
#include "runtime/placement.h"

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

void OptimizeAround(Graph& graph, const KernelRegistry& users, Quantized quantized) {
  for (Node& node : graph.nodes()) {
    if (users.Find(node)) node.op = Pinned{node.op};
  }
  Optimize(graph, quantized);
  for (Node& node : graph.nodes()) {
    if (const Pinned* pinned = node.op.As<Pinned>()) node.op = Op(pinned->op);
  }
}

/// Whether a name is that of the node's stage, or the part of that in quotes.
bool IsNamed(const Node& node, const std::string& name) {
  return node.origin == name || node.origin.ends_with(Format(" '{}'", name));
}

void RequireKeptLayersExist(const Graph& graph, const Options& options) {
  for (const std::string& name : options.keep_fp32) {
    Require<InputError>(
        std::ranges::any_of(graph.nodes(), [&](const Node& node) { return IsNamed(node, name); }),
        "keep_fp32 names '{}', but no stage of the plan has that name", name);
  }
}

/// The same kernel, for all nodes but those of these names.
void Spare(const std::vector<std::string>& names, KernelDefinition& definition) {
  definition.create = [&names, create = std::move(definition.create)](const Node& node) {
    const auto is_its = [&](const std::string& name) { return IsNamed(node, name); };
    return std::ranges::any_of(names, is_its) ? nullptr : create(node);
  };
}

/// A kernel in FP32 suits any precision.
KernelRegistry Allowed(std::vector<KernelDefinition> definitions, std::string_view device,
                       const Options& options, const Recipe& recipe) {
  KernelRegistry allowed;
  for (KernelDefinition& definition : definitions) {
    const KernelInfo& info = definition.info;
    if (info.device == device &&
        (info.precision == options.precision || info.precision == "fp32") &&
        (!recipe.allows || recipe.allows(info))) {
      if (info.precision == "int16") Spare(options.keep_fp32, definition);
      allowed.Add(std::move(definition));
    }
  }
  return allowed;
}

/// Null for the CPU.
std::shared_ptr<const cuda::Gpu> GpuNamed(std::string_view device) {
  if (device == "cpu") return nullptr;
  constexpr std::string_view kNumbered = "cuda:";
  int number = device == "cuda" ? 0 : -1;
  if (device.starts_with(kNumbered) &&
      std::from_chars(device.begin() + kNumbered.size(), device.end(), number).ptr != device.end())
    number = -1;
  Require<UnsupportedError>(
      number >= 0, "there is no device '{}'; there are 'cpu', 'cuda' and 'cuda:N'", device);
  return std::make_shared<cuda::Gpu>(number);
}

void RequirePrecision(const Options& options) {
  const bool is_narrow = options.precision == "tf32" || options.precision == "fp16";
  Require<UnsupportedError>(
      options.precision == "fp32" ||
          (options.device == "cpu" ? options.precision == "int16" : is_narrow),
      "precision '{}' is not available; there is 'fp32', on the CPU 'int16', and on a GPU 'tf32' "
      "and 'fp16'",
      options.precision);
  Require<UnsupportedError>(options.keep_fp32.empty() || !is_narrow,
                            "keep_fp32 is for the precision 'int16', not '{}'", options.precision);
  const auto gpu = GpuNamed(options.device);
  Require<UnsupportedError>(options.precision != "tf32" || gpu->properties().capability >= 80,
                            "precision 'tf32' needs a GPU of compute capability 8.0 or more");
}

}  // namespace

Options Resolved(Options options) {
  Require<InputError>(options.threads >= 0 && options.threads <= kMaxThreads,
                      "threads must be between 1 and {}, or 0 for all cores, but is {}",
                      kMaxThreads, options.threads);
  RequirePrecision(options);
  Require<InputError>(options.max_batch >= 0 && options.max_workspace >= 0,
                      "max_batch and max_workspace must not be negative");
  if (options.threads == 0) options.threads = AvailableCores();
  options.instruction_set = cpu::NameOf(cpu::ChooseIsa(options.instruction_set));
  return options;
}

std::vector<KernelDefinition> AllKernels(const std::string& instruction_set, const cuda::Gpu* gpu) {
  KernelRegistry kernels;
  for (KernelDefinition& definition : Registry<KernelDefinition>::All())
    kernels.Add(std::move(definition));
  cpu::RegisterKernels(kernels, cpu::ChooseIsa(instruction_set), cpu::Precision::kInt16);
  cuda::RegisterKernels(kernels, gpu);
  return kernels.all();
}

Engine Compile(Model model, const Options& options, const Recipe& recipe) {
  const ScopedFloatMode mode;
  const auto gpu = GpuNamed(options.device);
  Graph& graph = model.graph;
  if (!model.is_optimized) graph.constraints().PinDeclaredProducts();
  if (!model.is_optimized && recipe.optimizes) {
    OptimizeAround(
        graph, Allowed(Registry<KernelDefinition>::All(), gpu ? "cuda" : "cpu", options, recipe),
        gpu ? Quantized::kAsFloats : Quantized::kAsIntegers);
  }
  graph.EraseUnused();
  RequireKeptLayersExist(graph, options);
  const std::vector<KernelDefinition> kernels = AllKernels(options.instruction_set, gpu.get());
  // A user's filter is called from this thread alone.
  const std::shared_ptr<ThreadPool> pool = ThreadPool::Shared(options.threads);
  ThreadPool* packers = Registry<KernelDefinition>::All().empty() ? pool.get() : nullptr;
  Placement placement = gpu ? Place(graph, Allowed(kernels, "cuda", options, recipe)) : Placement();
  Lowering lowering = cpu::FormPipelines(ChooseKernels(
      graph, Allowed(kernels, "cpu", options, recipe), std::move(placement), packers));
  lowering = JoinOverwrites(std::move(lowering));
  if (gpu) lowering = cuda::FuseExcitations(std::move(lowering));
  if (recipe.after_lowering) recipe.after_lowering(graph);
  return Engine(
      std::make_shared<Engine::Impl>(std::move(model), options, std::move(lowering), gpu));
}

}  // namespace proa::core
