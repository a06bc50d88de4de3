#pragma once

#include "cuda/arguments.h"
#include "hardware.h"

// Most kernels give a thread four neighbouring floats, which move in one instruction.

namespace proa::core::cuda {

struct alignas(16) Quad {
  __device__ float& operator[](int i) { return lanes[i]; }
  __device__ float operator[](int i) const { return lanes[i]; }

  float lanes[4];
};

__device__ inline Quad Splat(float x) { return {x, x, x, x}; }

__device__ inline Quad Map(const Quad& x, const auto& f) {
  return {f(x[0]), f(x[1]), f(x[2]), f(x[3])};
}

__device__ inline Quad Zip(const Quad& a, const Quad& b, const auto& f) {
  return {f(a[0], b[0]), f(a[1], b[1]), f(a[2], b[2]), f(a[3], b[3])};
}

__device__ inline Quad operator+(const Quad& a, const Quad& b) {
  return Zip(a, b, [](float x, float y) { return x + y; });
}

__device__ inline Quad operator*(const Quad& a, const Quad& b) {
  return Zip(a, b, [](float x, float y) { return x * y; });
}

__device__ inline Quad Fma(const Quad& a, const Quad& b, const Quad& c) {
  return {fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]),
          fmaf(a[3], b[3], c[3])};
}

__device__ inline bool IsAligned(const float* address) {
  return reinterpret_cast<uintptr_t>(address) % sizeof(Quad) == 0;
}

__device__ inline const Quad& QuadAt(const float* aligned) {
  return *reinterpret_cast<const Quad*>(aligned);
}
__device__ inline Quad& QuadAt(float* aligned) { return *reinterpret_cast<Quad*>(aligned); }

/// Of the `count` floats that are there, which is at least 1, the first four. The rest are 0.
__device__ inline Quad Load(const float* from, int count) {
  if (count >= 4 && IsAligned(from)) return QuadAt(from);
  return {from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, count > 3 ? from[3] : 0};
}

__device__ inline void Store(const Quad& x, float* to, int count) {
  if (count >= 4 && IsAligned(to)) {
    QuadAt(to) = x;
    return;
  }
  PROA_UNROLL for (int i = 0; i < 4; ++i) {
    if (i < count) to[i] = x[i];
  }
}

/// Over every `step`-th k in [first, end), the sum of x[k] times `count` floats of row k.
__device__ inline Quad Dot(const float* x, const float* rows, int stride, int count, int first,
                           int end, int step, Quad sums = {}) {
  // With no branch in a load, several are under way at once.
  if (count >= 4 && stride % 4 == 0 && IsAligned(rows)) {
    PROA_UNROLL_BY(4) for (int k = first; k < end; k += step) {
      sums = Fma(Splat(x[k]), QuadAt(rows + k * stride), sums);
    }
    return sums;
  }
  PROA_UNROLL_BY(4) for (int k = first; k < end; k += step) {
    const auto at = [&](int i) { return rows[k * stride + std::min(i, count - 1)]; };
    sums = Fma(Splat(x[k]), {at(0), at(1), at(2), at(3)}, sums);
  }
  return sums;
}

/// The thread's number among all of its launch.
__device__ inline int Item() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__device__ inline bool Within(int position, int size) {
  return static_cast<uint32_t>(position) < static_cast<uint32_t>(size);
}

}  // namespace proa::core::cuda
