#pragma once

#include "cuda/arguments.h"

// Turns the host's sizes into the kernels'.

namespace proa::core::cuda {

/// It leaves an int room for the threads past a tensor's end.
inline constexpr int64_t kMaxElements = 2'000'000'000;

/// Throws LimitError for a size or offset that a kernel cannot hold.
inline int Int(int64_t number) {
  Require<LimitError>(std::abs(number) <= kMaxElements,
                      "a tensor on a GPU has at most {} elements, but this one needs {}",
                      kMaxElements, std::abs(number));
  return static_cast<int>(number);
}

inline int64_t QuadsOf(int64_t floats) { return CeilDiv(floats, 4); }

/// The largest power of two that is at most `wanted`, within [1, most].
inline int PowerOfTwo(int64_t wanted, int64_t most) {
  return static_cast<int>(
      std::bit_floor(static_cast<uint64_t>(std::clamp<int64_t>(wanted, 1, most))));
}

inline bool AreAligned(std::initializer_list<const void*> addresses) {
  return std::ranges::all_of(
      addresses, [](const void* x) { return reinterpret_cast<uintptr_t>(x) % 16 == 0; });
}

/// Over the first `rank` axes of a shape.
template <int kOperands>
Walk<kOperands> WalkOf(const PerAxis& shape, size_t rank, std::span<const PerAxis> strides) {
  Walk<kOperands> walk = {0};
  for (size_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 1) continue;
    walk.sizes[walk.rank] = shape[axis];
    for (size_t i = 0; i < strides.size(); ++i) walk.strides[i][walk.rank] = Int(strides[i][axis]);
    ++walk.rank;
  }
  return walk;
}

inline PerAxis PerAxisOf(ShapeSpan shape) {
  PerAxis sizes = {};
  std::ranges::copy(shape, sizes.begin());
  return sizes;
}

}  // namespace proa::core::cuda
