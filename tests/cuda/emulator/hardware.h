#pragma once

#include <cmath>
#include <cstring>
#include <vector>

#include "block.h"
#include "cuda/arguments.h"

// What the kernels use of CUDA and of src/cuda/library/hardware.h, for the host.

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.
#define __device__
#define __shared__ static
#define PROA_UNROLL
#define PROA_UNROLL_BY(count)
#define PROA_OUT_OF_LINE

namespace proa::core::cuda {

using emulator::blockDim, emulator::blockIdx, emulator::gridDim, emulator::threadIdx;
using std::isfinite, std::isnan;

struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};

inline void __syncthreads() { emulator::AwaitBlock(); }
inline void __syncwarp() { emulator::AwaitWarp(); }
inline void __threadfence() {}
inline float4 __ldcg(const float4* from) { return *from; }
inline uint32_t __float_as_uint(float x) { return std::bit_cast<uint32_t>(x); }

inline uint32_t atomicInc(uint32_t* counter, uint32_t last) {
  const uint32_t old = *counter;
  *counter = old >= last ? 0 : old + 1;
  return old;
}

inline bool __syncthreads_or(bool own) {
  static bool any;
  any = false;
  __syncthreads();
  any |= own;
  __syncthreads();
  const bool result = any;
  __syncthreads();
  return result;
}

/// Gives `read` a function from a lane of the warp to that thread's value.
template <class T>
void Exchange(const T& own, const auto& read) {
  static T values[emulator::kMaxThreads];
  values[threadIdx.x] = own;
  __syncwarp();
  read([](uint32_t lane) -> const T& { return values[threadIdx.x / kWarp * kWarp + lane]; });
  __syncwarp();
}

template <class T>
T __shfl_xor_sync(uint32_t, T value, int distance) {
  Exchange(value, [&](const auto& of) { value = of(threadIdx.x % kWarp ^ distance); });
  return value;
}
// NOLINTEND(bugprone-reserved-identifier)

inline float* dynamic_shared_memory;
inline float* SharedMemory() { return dynamic_shared_memory; }

/// A copy lands as late as it may, and spoils its target until then.
struct PendingCopy {
  float* to;
  const float* from;
  int bytes;
  /// The groups that have been committed since it started, its own included.
  int age = 0;
};
inline std::vector<PendingCopy> pending_copies[emulator::kMaxThreads];

template <int kBytes>
void CopyAsync(float* to, const float* from, bool exists) {
  static constexpr float4 kZeros = {};
  if (!exists) from = &kZeros.x;
  if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % kBytes != 0)
    std::abort();
  std::fill_n(to, kBytes / sizeof(float), NAN);
  pending_copies[threadIdx.x].push_back({to, from, kBytes});
}

inline void CommitCopies() {
  for (PendingCopy& copy : pending_copies[threadIdx.x]) ++copy.age;
}

template <int kPending>
void AwaitCopies() {
  std::erase_if(pending_copies[threadIdx.x], [](const PendingCopy& copy) {
    if (copy.age > kPending) std::memcpy(copy.to, copy.from, copy.bytes);
    return copy.age > kPending;
  });
}

/// Both types have ten bits after the point.
template <Math kMath>
float Rounded(float x) {
  if (!isfinite(x)) return x;
  x = std::bit_cast<float>((std::bit_cast<uint32_t>(x) + 0x1000) & ~0x1fffU);
  return kMath == Math::kFp16 && std::abs(x) > 65504 ? x * INFINITY : x;
}

template <Math kMath>
struct RightFragment {
  RightFragment() = default;
  explicit RightFragment(const auto& element) {
    for (int i = 0; i < 4; ++i) terms[i] = Rounded<kMath>(element(4 * i));
  }

  float terms[4];
};

template <Math kMath>
struct LeftFragment {
  LeftFragment() = default;
  explicit LeftFragment(const auto& element) {
    for (int i = 0; i < 8; ++i) terms[i / 4][i % 4] = Rounded<kMath>(element(i / 4 * 8, i % 4 * 4));
  }

  float terms[2][4];
};

template <Math kMath>
void MultiplyAdd(const LeftFragment<kMath>& left, const RightFragment<kMath>& right,
                 float (&sums)[4]) {
  Exchange(std::pair(left, right), [&](const auto& of) {
    const uint32_t lane = threadIdx.x % kWarp;
    for (uint32_t i = 0; i < 4; ++i) {
      const uint32_t column = lane % 4 * 2 + i % 2;
      for (uint32_t term = 0; term < 16; ++term) {
        sums[i] += of(lane / 4 * 4 + term % 4).first.terms[i / 2][term / 4] *
                   of(column * 4 + term % 4).second.terms[term / 4];
      }
    }
  });
}

}  // namespace proa::core::cuda
