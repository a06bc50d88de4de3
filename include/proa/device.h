#pragma once

#include "proa/export.h"
#include "proa/tensor.h"

// For programs that hold tensors on a GPU without calling CUDA themselves. Each function throws
// UnsupportedError if that GPU cannot be used.

namespace proa {

/// A row-major copy of a view, with its offsets, in the memory of a GPU or of the host. It follows
/// the work on the default stream, and is complete on return.
PROA_API Tensor CopyTo(int device, const TensorView& view);

/// Makes the cudaStream_t `later` wait for all that `earlier` now holds.
PROA_API void OrderStreams(int device, void* earlier, void* later);

}  // namespace proa
