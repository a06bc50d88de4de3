#pragma once

#include "runtime/kernel.h"

namespace proa::core::cuda {

class Gpu;

/// The kernels of the device "cuda", for each operator in the order to try them. Without a GPU they
/// can be listed, but not created.
void RegisterKernels(KernelRegistry& registry, const Gpu* gpu);

}  // namespace proa::core::cuda
