#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/check.h"
#include "base/text.h"
#include "proa/tensor.h"

namespace proa::core {

using ShapeSpan = std::span<const int64_t>;

/// One number per axis, such as an index or strides, without an allocation.
using PerAxis = std::array<int64_t, kMaxRank>;

inline int64_t Product(ShapeSpan sizes) {
  int64_t product = 1;
  for (const int64_t size : sizes) product *= size;
  return product;
}

/// The number of elements of a shape from outside. Throws if a size is negative, or if the rank or
/// the size in bytes is too large.
int64_t CheckedSize(DType dtype, ShapeSpan shape);

/// For code that reads a caller's elements. Throws InputError.
inline void RequireOnHost(int device) {
  Require<InputError>(device == kHost, "the tensor is in the memory of GPU {}, not the host's",
                      device);
}

PerAxis RowMajorStrides(ShapeSpan shape);

/// Strides that read a row-major tensor as if it were stretched to `rank` axes, by NumPy's rule.
PerAxis BroadcastStrides(ShapeSpan shape, size_t rank);

/// Steps `index` through `shape` in row-major order. Returns false when it wraps around.
inline bool Advance(PerAxis& index, ShapeSpan shape) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

/// The index of the element at a row-major position.
PerAxis Unravel(int64_t position, ShapeSpan shape);

inline int64_t Offset(const PerAxis& index, const PerAxis& strides) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < kMaxRank; ++axis) offset += index[axis] * strides[axis];
  return offset;
}

/// Drops axes of size 1, and joins neighbours that every one of `strides` steps through evenly.
/// Returns the new rank, which is at least 2: missing axes are put in front, with size 1.
size_t Coalesce(PerAxis& shape, size_t rank, std::span<PerAxis> strides);

/// A row-major operand of a kernel. It owns neither its elements nor its shape.
struct View {
  void* data = nullptr;
  DType dtype = DType::kFloat32;
  ShapeSpan shape;
  /// False for an optional operand that was left out.
  bool present = false;

  explicit operator bool() const { return present; }
  size_t rank() const { return shape.size(); }
  int64_t size() const { return Product(shape); }
  size_t bytes() const { return size() * SizeOf(dtype); }
  /// The size of the last axis, and the product of all the others.
  int64_t columns() const { return shape.empty() ? 1 : shape.back(); }
  int64_t rows() const { return shape.empty() ? 1 : Product(shape.first(rank() - 1)); }

  template <class T = float>
  T* as() const {
    return static_cast<T*>(data);
  }

  /// The element at an index, for reference implementations.
  template <class T = float, class... Index>
  T& at(Index... index) const {
    int64_t offset = 0;
    size_t axis = 0;
    ((offset = offset * shape[axis++] + index), ...);
    return as<T>()[offset];
  }
};

inline View ViewOf(const Tensor& tensor) {
  return {const_cast<void*>(tensor.data()), tensor.dtype(), tensor.shape(), true};
}

}  // namespace proa::core

namespace proa {

inline std::string_view ToString(DType dtype) { return NameOf(dtype); }

}  // namespace proa

template <>
struct fmt::formatter<proa::DType> : proa::core::ToStringFormatter {};
