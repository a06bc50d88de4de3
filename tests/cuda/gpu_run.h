#pragma once

#include "cuda/gpu.h"
#include "runtime/context.h"
#include "support/network.h"

// These tests use the library that PROA_CUDA_LIBRARY names: the emulator, or else the real one.

namespace proa::core::testing {

/// The kernels that `allows`. They must not outlive the GPU.
KernelRegistry GpuKernels(const cuda::Gpu& gpu,
                          const std::function<bool(const KernelInfo&)>& allows);

/// A network's plan on a GPU, with references for the nodes that stay on the host.
class GpuRun {
 public:
  GpuRun(Network& net, const std::shared_ptr<const cuda::Gpu>& gpu, const KernelRegistry& kernels);
  /// With every kernel in FP32.
  explicit GpuRun(Network& net,
                  const std::shared_ptr<const cuda::Gpu>& gpu = std::make_shared<cuda::Gpu>(0));

  const Plan& plan() const { return plan_; }
  /// Each input and output has an allocation to itself, `skew` elements past an aligned address.
  std::vector<Tensor> Run(int64_t skew = 0);

 private:
  Network* net_;
  Plan plan_;
  Context context_;
};

}  // namespace proa::core::testing
