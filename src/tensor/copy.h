#pragma once

#include "base/workers.h"
#include "tensor/view.h"

namespace proa::core {

/// Copies a block of `shape` between two strided layouts. Strides count elements, and neither side
/// need be aligned. Transposing, slicing, joining and stretching are all this.
void CopyStrided(ShapeSpan shape, size_t element_bytes, const void* from,
                 const PerAxis& from_strides, void* to, const PerAxis& to_strides,
                 Workers* workers = nullptr);

/// Fills a row-major tensor from a strided one.
inline void CopyStrided(const void* from, const PerAxis& from_strides, const View& to,
                        Workers* workers = nullptr) {
  CopyStrided(to.shape, SizeOf(to.dtype), from, from_strides, to.data, RowMajorStrides(to.shape),
              workers);
}

}  // namespace proa::core
