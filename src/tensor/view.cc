#include "tensor/view.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace proa::core {

int64_t CheckedSize(DType dtype, ShapeSpan shape) {
  Require<LimitError>(shape.size() <= kMaxRank, "rank {} is above the limit of {}", shape.size(),
                      kMaxRank);
  // Empty axes are skipped, so that no partial product of an empty tensor overflows either.
  auto bytes = static_cast<int64_t>(SizeOf(dtype));
  for (const int64_t size : shape) {
    Require<InputError>(size >= 0, "shape {} has a negative size", Listed(shape));
    Require<LimitError>(!__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes),
                        "shape {} is too large", Listed(shape));
  }
  return Product(shape);
}

PerAxis RowMajorStrides(ShapeSpan shape) {
  PerAxis strides = {};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

PerAxis BroadcastStrides(ShapeSpan shape, size_t rank) {
  const PerAxis own = RowMajorStrides(shape);
  PerAxis strides = {};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    strides[rank - shape.size() + axis] = shape[axis] == 1 ? 0 : own[axis];
  }
  return strides;
}

PerAxis Unravel(int64_t position, ShapeSpan shape) {
  PerAxis index = {};
  for (size_t axis = shape.size(); axis-- > 0 && position > 0;) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

size_t Coalesce(PerAxis& shape, size_t rank, std::span<PerAxis> strides) {
  size_t kept = 0;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t size = shape[axis];
    if (size == 1) continue;
    const bool joins = kept > 0 && std::ranges::all_of(strides, [&](const PerAxis& stride) {
                         return stride[kept - 1] == stride[axis] * size;
                       });
    if (!joins) shape[kept++] = 1;
    shape[kept - 1] *= size;
    for (PerAxis& stride : strides) stride[kept - 1] = stride[axis];
  }
  for (; kept < 2; ++kept) {
    shape[1] = shape[0];
    shape[0] = 1;
    for (PerAxis& stride : strides) {
      stride[1] = stride[0];
      stride[0] = 0;
    }
  }
  return kept;
}

}  // namespace proa::core
