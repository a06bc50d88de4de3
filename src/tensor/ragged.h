#pragma once

#include "proa/tensor.h"

// The caller's ragged and sparse views, as the plain tensors that operators take. Each result
// points into the caller's memory wherever that already has the right form.

namespace proa::core {

/// A row-major, aligned tensor of the view's elements, without its LoD.
Tensor Borrowed(const TensorView& view);

/// The int64 offsets without their leading 0. Throws InputError unless they split `total` items.
Tensor EndsOf(const Offsets& offsets, int64_t total);

/// The same for one level of a view's LoD.
Tensor EndsOf(const TensorView& view, size_t level);

/// The int64 ends, int32 indices and float32 values of a sparse matrix in some format. Throws
/// InputError if its structure is broken, though indices that are not copied are not yet checked.
std::vector<Tensor> LinesOf(const SparseView& matrix, SparseFormat format);

/// Makes each Offsets a level of the dense view before it.
Arguments WithOffsetsAttached(const Arguments& arguments);

}  // namespace proa::core
