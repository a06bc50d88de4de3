#pragma once

#include "cuda/kernels/quad.h"

// Results that several threads or blocks work out together. Each combines its terms in an order
// that follows from the launch alone, so a run repeats bit for bit.

namespace proa::core::cuda {

/// Gives all the threads of a team the combination of their values. The whole block must call it.
template <class T>
__device__ T AcrossTeam(T value, int team, const auto& combine) {
  for (int distance = 1; distance < std::min(team, int{kWarp}); distance *= 2) {
    value = combine(value, __shfl_xor_sync(~0U, value, distance));
  }
  if (team <= kWarp) return value;
  __shared__ T by_warp[kBlock / kWarp];
  __syncthreads();
  if (threadIdx.x % kWarp == 0) by_warp[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = by_warp[0];
  PROA_UNROLL for (int warp = 1; warp < kBlock / kWarp; ++warp) value =
      combine(value, by_warp[warp]);
  return value;
}

/// Gives each of a block's first `lanes` threads the combination of the quads of every `lanes`-th
/// one. That is a power of two. The whole block must call it.
__device__ inline Quad AcrossPhases(Quad value, int lanes, const auto& combine) {
  if (lanes == kBlock) return value;
  for (int distance = lanes; distance < kWarp; distance *= 2) {
    value = combine(value, Map(value, [=](float x) { return __shfl_xor_sync(~0U, x, distance); }));
  }
  __shared__ Quad by_thread[kBlock];
  __syncthreads();
  by_thread[threadIdx.x] = value;
  __syncthreads();
  const int stride = std::max(lanes, int{kWarp});
  const auto thread = static_cast<int>(threadIdx.x);
  if (thread >= lanes) return value;
  for (int other = thread + stride; other < kBlock; other += stride)
    value = combine(value, by_thread[other]);
  return value;
}

/// Called once a block has stored its partial results. True in the last block of those that share
/// a sum, which may then read all of theirs with LoadShare.
__device__ inline bool ArrivesLast(const Shares& shares) {
  __syncthreads();
  bool is_last = false;
  if (threadIdx.x == 0) {
    // The fences cover what the barriers have ordered with them. The last arrival leaves a zero.
    __threadfence();
    is_last = atomicInc(shares.arrivals + blockIdx.x, gridDim.y - 1) == gridDim.y - 1;
    __threadfence();
  }
  return __syncthreads_or(is_last);
}

/// Where one of the blocks that share a sum keeps its `quads` partial results.
__device__ inline float* ShareOf(const Shares& shares, uint32_t share, int quads) {
  return shares.partials + size_t{blockIdx.x * gridDim.y + share} * quads * 4;
}

/// Reads past the first-level cache, which other multiprocessors' stores do not reach.
__device__ inline Quad LoadShare(const float* from) {
  const float4 x = __ldcg(reinterpret_cast<const float4*>(from));
  return {x.x, x.y, x.z, x.w};
}

}  // namespace proa::core::cuda
