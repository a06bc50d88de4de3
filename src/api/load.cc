#include <algorithm>

#include "api/engine_impl.h"
#include "base/processor.h"
#include "cpu/kernels.h"
#include "optimize/optimize.h"

namespace proa {

using namespace core;

namespace {

/// Above any machine's cores, and below what would exhaust one with threads.
constexpr int kMaxThreads = 1024;

Options Resolved(Options options) {
  Require<InputError>(options.threads >= 0 && options.threads <= kMaxThreads,
                      "threads must be between 1 and {}, or 0 for all cores, but is {}",
                      kMaxThreads, options.threads);
  Require<UnsupportedError>(options.device == "cpu", "device '{}' is not available; there is 'cpu'",
                            options.device);
  Require<UnsupportedError>(options.precision == "fp32",
                            "precision '{}' is not available; there is 'fp32'", options.precision);
  if (options.threads == 0) options.threads = AvailableCores();
  options.instruction_set = cpu::NameOf(cpu::ChooseIsa(options.instruction_set));
  return options;
}

Engine Compile(Model model, const Options& options) {
  model.graph.constraints().PinDeclaredProducts();
  Optimize(model.graph);
  Lowering lowering = cpu::Lower(model.graph, cpu::ChooseIsa(options.instruction_set));
  return Engine(std::make_shared<Engine::Impl>(std::move(model), options, std::move(lowering)));
}

}  // namespace

Engine Load(const std::filesystem::path& path, const Options& options) {
  const Options resolved = Resolved(options);
  const ScopedFloatMode mode;
  Model model = ReadModel(path);
  try {
    return Compile(std::move(model), resolved);
  } catch (...) {
    RethrowWithContext(path.string());
  }
}

Engine LoadFromMemory(std::span<const std::byte> model, std::span<const std::byte> params,
                      const Options& options) {
  const Options resolved = Resolved(options);
  const ScopedFloatMode mode;
  return Compile(ReadModel(model, params), resolved);
}

}  // namespace proa
