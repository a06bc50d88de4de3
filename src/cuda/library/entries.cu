#include "cuda/kernels/all.h"
#include "cuda/library/entries.h"

namespace proa::core::cuda {
namespace {

template <class Kernel>
__global__ void __launch_bounds__(kThreadsOf<Kernel>) Entry(const __grid_constant__ Kernel kernel) {
#if __CUDA_ARCH__ >= 900
  // In a graph, a kernel is put in place while the one before it still runs, and waits here.
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  Compute(kernel);
}

template <class... Kernel>
void* EntryAmong(KernelList<Kernel...>, uint32_t index) {
  static void* const entries[] = {reinterpret_cast<void*>(&Entry<Kernel>)...};
  return entries[index];
}

}  // namespace

void* EntryOf(uint32_t kernel) { return EntryAmong(AllKernels(), kernel); }

}  // namespace proa::core::cuda
