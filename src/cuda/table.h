#pragma once

#include <cstddef>
#include <cstdint>

// The C functions of libproa_cuda, which holds all that needs NVIDIA's compiler or libraries. Each
// returns null, or else a message that lasts until the thread's next call. None changes the
// thread's current device.

extern "C" {

/// It rises with each change to this file or to arguments.h.
inline constexpr uint32_t kProaCudaVersion = 2;

/// A stream, with the graphs and the libraries' plans that it has used. One thread at a time.
struct ProaCudaQueue;

struct ProaCudaProperties {
  /// Such as 90 for compute capability 9.0.
  int capability;
  int multiprocessors;
};

struct ProaCudaLaunch {
  uint32_t kernel;
  uint32_t blocks_x;
  uint32_t blocks_y;
  uint32_t threads;
  uint32_t shared_bytes;
  /// Where its argument lies among the bytes of the batch.
  uint32_t offset;
  uint32_t size;
};

struct ProaCudaBatch {
  const ProaCudaLaunch* launches;
  size_t count;
  const std::byte* arguments;
  /// Batches with the same key and count share a graph, which is updated where they differ.
  uint32_t key;
};

/// y = x . weights + bias + residual. All are row-major, and aligned to 16 bytes.
struct ProaCudaProduct {
  const float* x;
  const float* weights;
  const float* bias;
  const float* residual;
  float* y;
  int64_t rows;
  int64_t columns;
  int64_t terms;
  int64_t tf32;
};

/// Images are NHWC and weights OHWI, aligned to 16 bytes.
struct ProaCudaConvolution {
  const float* x;
  const float* weights;
  float* y;
  /// Pairs are for the rows, and then the columns.
  struct Geometry {
    bool operator==(const Geometry&) const = default;

    int64_t x_shape[4];
    int64_t y_shape[4];
    int64_t window[2];
    int64_t strides[2];
    int64_t dilations[2];
    int64_t pad_before[2];
    int64_t pad_after[2];
    int64_t tf32;
  } geometry;
};

struct ProaCuda {
  uint32_t version;

  /// Says which is missing if there is no driver, no GPU, or none of that number.
  const char* (*describe)(int device, ProaCudaProperties* properties);
  /// Gives null for `*memory` if the device has too little.
  const char* (*allocate)(int device, size_t bytes, void** memory);
  const char* (*free)(int device, void* memory);
  const char* (*pin)(int device, void* host_memory, size_t bytes);
  const char* (*unpin)(int device, void* host_memory);
  /// Fails unless kernels on that device may use the address.
  const char* (*check_address)(int device, const void* address);
  /// Follows the work on the default stream, and returns when it is done.
  const char* (*copy_now)(int device, void* to, const void* from, size_t bytes);
  /// Waits for all of the device's work.
  const char* (*drain)(int device);
  /// Makes the stream `later` wait for the work that `earlier` holds now.
  const char* (*order)(int device, void* earlier, void* later);

  const char* (*create_queue)(int device, ProaCudaQueue** queue);
  void (*destroy_queue)(ProaCudaQueue* queue);
  /// Work goes to `*stream` from here on, behind all that came before. If `own` is set, that first
  /// becomes the queue's own stream.
  const char* (*begin)(ProaCudaQueue* queue, int own, void** stream);
  /// Leaves the stream, which may then be destroyed.
  const char* (*end)(ProaCudaQueue* queue);
  const char* (*wait)(ProaCudaQueue* queue);
  const char* (*launch)(ProaCudaQueue* queue, const ProaCudaBatch* batch);
  const char* (*copy)(ProaCudaQueue* queue, void* to, const void* from, size_t bytes);
  /// These two leave `*done` at 0 if cuBLASLt or cuDNN is not installed, or has no fitting kernel.
  const char* (*multiply)(ProaCudaQueue* queue, const ProaCudaProduct* product, int* done);
  const char* (*convolve)(ProaCudaQueue* queue, const ProaCudaConvolution* convolution, int* done);
};

/// The one function that the library exports.
__attribute__((visibility("default"))) const ProaCuda* proa_cuda();
}
