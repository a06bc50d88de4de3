#pragma once

#include <functional>

#include "cuda/gpu.h"
#include "formats/model.h"
#include "proa/engine.h"
#include "runtime/kernel.h"

namespace proa::core {

/// The options with their defaults filled in. Throws for one that is invalid or not available.
Options Resolved(Options options);

/// The kernels that users have added to the Registry, and then the tuned ones. Those for a GPU can
/// be created only if there is one.
std::vector<KernelDefinition> AllKernels(const std::string& instruction_set,
                                         const cuda::Gpu* gpu = nullptr);

/// How validation, and a kernel that runs alone, depart from the usual.
struct Recipe {
  bool optimizes = true;
  /// Which kernels may be used. By default, all that suit the options' device and precision.
  std::function<bool(const KernelInfo&)> allows = {};
  /// Sees the graph once the kernels have packed what they want of its constants.
  std::function<void(Graph&)> after_lowering = {};
};

/// The options must be resolved.
Engine Compile(Model model, const Options& options, const Recipe& recipe = {});

}  // namespace proa::core
