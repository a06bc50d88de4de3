#include "cuda/table.h"

#include <cuda.h>

#include "cuda/library/blas.h"
#include "cuda/library/dnn.h"
#include "cuda/library/entries.h"
#include "cuda/library/graphs.h"

using proa::core::cuda::Owned;

struct ProaCudaQueue {
  int device;
  proa::core::cuda::Graphs graphs;
  Owned<cudaStream_t> own_stream;
  /// Marks the end of the last run's work.
  Owned<cudaEvent_t> ended;
  cudaStream_t stream = nullptr;
  std::shared_ptr<void> workspace = {};
  proa::core::cuda::Blas blas = {};
  proa::core::cuda::Dnn dnn = {};
};

namespace proa::core::cuda {
namespace {

/// The oldest GPUs that CUDA 13 serves.
constexpr int kLeastCapability = 75;

const char* Reported(const auto& work) {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    return (message = error.what()).c_str();
  }
}

template <class Function>
Function* DriverFunction(const char* name) {
  // A driver refuses a version above its own, and any of this major version will do.
  constexpr int kVersion = CUDA_VERSION / 1000 * 1000;
  void* address = nullptr;
  Check(cudaGetDriverEntryPointByVersion(name, &address, kVersion, cudaEnableDefault, nullptr));
  if (address == nullptr) throw std::runtime_error(std::string("NVIDIA's driver lacks ") + name);
  return reinterpret_cast<Function*>(address);
}

/// Does work on a device, and then gives the thread its context back. cudaSetDevice could not do
/// that: for a thread that had none, it would make one on device 0.
const char* On(int device, const auto& work) {
  return Reported([&] {
    static auto* const get_context = DriverFunction<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
    static auto* const set_context = DriverFunction<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
    CUcontext before = nullptr;
    get_context(&before);
    const auto restore = [](CUcontext* context) { set_context(*context); };
    const std::unique_ptr<CUcontext, decltype(restore)> guard(&before);
    Check(cudaSetDevice(device));
    work();
  });
}

ProaCudaProperties PropertiesOf(int device) {
  const auto attribute = [&](cudaDeviceAttr name) {
    int value = 0;
    Check(cudaDeviceGetAttribute(&value, name, device));
    return value;
  };
  return {attribute(cudaDevAttrComputeCapabilityMajor) * 10 +
              attribute(cudaDevAttrComputeCapabilityMinor),
          attribute(cudaDevAttrMultiProcessorCount)};
}

void Describe(int device, ProaCudaProperties& properties) {
  using std::to_string;
  int driver = 0;
  Check(cudaDriverGetVersion(&driver));
  if (driver == 0) throw std::runtime_error("NVIDIA's driver is not installed (no libcuda.so.1)");
  if (driver / 1000 < CUDART_VERSION / 1000) {
    throw std::runtime_error("NVIDIA's driver supports CUDA " + to_string(driver / 1000) +
                             ", and this build needs CUDA " + to_string(CUDART_VERSION / 1000));
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice) throw std::runtime_error("NVIDIA's driver sees no GPU");
  Check(status);
  if (device < 0 || device >= count) {
    throw std::runtime_error("there is no GPU " + to_string(device) + "; NVIDIA's driver sees " +
                             to_string(count));
  }
  properties = PropertiesOf(device);
  if (properties.capability < kLeastCapability)
    throw std::runtime_error("the GPU's compute capability is below 7.5");
}

Owned<cudaEvent_t> NewEvent() {
  cudaEvent_t event = nullptr;
  Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return {event, cudaEventDestroy};
}

ProaCudaQueue* NewQueue(int device) {
  // The architecture that the kernels were compiled for, which may be older than the GPU's.
  cudaFuncAttributes kernel = {};
  Check(cudaFuncGetAttributes(&kernel, EntryOf(0)));
  cudaStream_t stream = nullptr;
  Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return new ProaCudaQueue{
      device, Graphs(kernel.ptxVersion >= 90), {stream, cudaStreamDestroy}, NewEvent()};
}

void* WorkspaceOf(ProaCudaQueue& queue) {
  if (!queue.workspace) {
    void* memory = nullptr;
    Check(cudaMalloc(&memory, kWorkspaceBytes));
    queue.workspace = {memory, cudaFree};
  }
  return queue.workspace.get();
}

void CheckAddress(int device, const void* address) {
  cudaPointerAttributes memory = {};
  Check(cudaPointerGetAttributes(&memory, address));
  if (memory.type == cudaMemoryTypeUnregistered ||
      (memory.type == cudaMemoryTypeDevice ? memory.device != device
                                           : memory.devicePointer != address))
    throw std::runtime_error("its address is not in the memory of GPU " + std::to_string(device));
}

constexpr ProaCuda kTable = {
    .version = kProaCudaVersion,
    .describe =
        [](int device, ProaCudaProperties* properties) {
          return Reported([&] { Describe(device, *properties); });
        },
    .allocate =
        [](int device, size_t bytes, void** memory) {
          return On(device, [&] {
            const cudaError_t status = cudaMalloc(memory, bytes);
            if (status != cudaErrorMemoryAllocation) return Check(status);
            cudaGetLastError();
            *memory = nullptr;
          });
        },
    .free = [](int device, void* memory) { return On(device, [&] { Check(cudaFree(memory)); }); },
    .pin =
        [](int device, void* memory, size_t bytes) {
          return On(device,
                    [&] { Check(cudaHostRegister(memory, bytes, cudaHostRegisterDefault)); });
        },
    .unpin = [](int device,
                void* memory) { return On(device, [&] { Check(cudaHostUnregister(memory)); }); },
    .check_address =
        [](int device, const void* address) {
          return On(device, [&] { CheckAddress(device, address); });
        },
    .copy_now =
        [](int device, void* to, const void* from, size_t bytes) {
          return On(device, [&] {
            // A copy from pageable memory may return before it has reached the device.
            Check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
            Check(cudaStreamSynchronize(cudaStreamLegacy));
          });
        },
    .drain = [](int device) { return On(device, [] { Check(cudaDeviceSynchronize()); }); },
    .order =
        [](int device, void* earlier, void* later) {
          return On(device, [&] {
            const Owned<cudaEvent_t> event = NewEvent();
            Check(cudaEventRecord(event.get(), static_cast<cudaStream_t>(earlier)));
            Check(cudaStreamWaitEvent(static_cast<cudaStream_t>(later), event.get()));
          });
        },
    .create_queue =
        [](int device, ProaCudaQueue** queue) {
          return On(device, [&] { *queue = NewQueue(device); });
        },
    .destroy_queue =
        [](ProaCudaQueue* queue) {
          On(queue->device, [&] {
            cudaEventSynchronize(queue->ended.get());
            delete queue;
          });
        },
    .begin =
        [](ProaCudaQueue* queue, int own, void** stream) {
          return On(queue->device, [&] {
            if (own != 0) *stream = queue->own_stream.get();
            queue->stream = static_cast<cudaStream_t>(*stream);
            Check(cudaStreamWaitEvent(queue->stream, queue->ended.get()));
          });
        },
    .end =
        [](ProaCudaQueue* queue) {
          return On(queue->device,
                    [&] { Check(cudaEventRecord(queue->ended.get(), queue->stream)); });
        },
    .wait =
        [](ProaCudaQueue* queue) {
          return On(queue->device, [&] { Check(cudaStreamSynchronize(queue->stream)); });
        },
    .launch =
        [](ProaCudaQueue* queue, const ProaCudaBatch* batch) {
          return On(queue->device, [&] { queue->graphs.Launch(*batch, queue->stream); });
        },
    .copy =
        [](ProaCudaQueue* queue, void* to, const void* from, size_t bytes) {
          return On(queue->device, [&] {
            Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue->stream));
          });
        },
    .multiply =
        [](ProaCudaQueue* queue, const ProaCudaProduct* product, int* done) {
          return On(queue->device, [&] {
            *done = queue->blas.Multiply(*product, WorkspaceOf(*queue), queue->stream) ? 1 : 0;
          });
        },
    .convolve =
        [](ProaCudaQueue* queue, const ProaCudaConvolution* convolution, int* done) {
          return On(queue->device, [&] {
            *done = queue->dnn.Convolve(*convolution, WorkspaceOf(*queue), queue->stream) ? 1 : 0;
          });
        },
};

}  // namespace
}  // namespace proa::core::cuda

const ProaCuda* proa_cuda() { return &proa::core::cuda::kTable; }
