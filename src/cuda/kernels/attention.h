#pragma once

#include "cuda/kernels/cooperation.h"

namespace proa::core::cuda {

/// A block takes some queries of one head past all the keys, a warp's width at a time, and rescales
/// its sums as the largest score grows. So the scores never reach memory. A warp has four queries.
/// Its threads each score one key, and then each sum some columns of the values.
__device__ inline void Compute(const FusedAttention& p) {
  constexpr int kQueries = FusedAttention::kQueries;
  constexpr int kWarps = FusedAttention::kThreads / kWarp;
  constexpr int kColumns = FusedAttention::kMaxDepth / kWarp;
  static_assert(kQueries == kWarps * 4);
  // The first two hold a quad for each warp's queries.
  float* const queries = SharedMemory();
  float* const weights = queries + p.depth * kQueries;
  float* const keys = weights + kWarp * kQueries;
  float* const values = keys + kWarp * p.key_stride();

  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  const auto warp = static_cast<int>(threadIdx.x / kWarp);
  auto item = static_cast<int>(blockIdx.x);
  const int first = p.query_tiles.Split(item) * kQueries + warp * 4;
  const int head = p.heads.Split(item);
  // Positions past the end repeat the last one.
  const auto row_of = [&](int position, int count) {
    return (item * count + std::min(position, count - 1)) * p.heads.value + head;
  };
  for (int d = lane; d < p.depth; d += kWarp) {
    Quad own;
    PROA_UNROLL for (int q = 0; q < 4; ++q) own[q] =
        p.query[row_of(first + q, p.queries) * p.depth + d];
    QuadAt(queries + d * kQueries + warp * 4) = own;
  }

  const auto across_warp = [](const Quad& x, const auto& combine) {
    return Map(x, [&](float own) { return AcrossTeam(own, kWarp, combine); });
  };
  const auto larger = [](float a, float b) { return fmaxf(a, b); };
  const auto exp_of_difference = [](float a, float b) { return a == -INFINITY ? 0 : expf(a - b); };
  Quad largest = Splat(-INFINITY);
  Quad total = {};
  Quad sums[kColumns] = {};
  for (int start = 0; start < p.keys; start += kWarp) {
    __syncthreads();
    const auto fetch = [&](const float* from, int depth, float* to, int stride) {
      for (int d = lane; d < depth; d += kWarp) {
        PROA_UNROLL for (int i = 0; i < kWarp; i += kWarps) {
          CopyAsync<4>(to + (warp + i) * stride + d,
                       from + row_of(start + warp + i, p.keys) * depth + d,
                       start + warp + i < p.keys);
        }
      }
    };
    fetch(p.key, p.depth, keys, p.key_stride());
    fetch(p.value, p.value_depth, values, p.value_depth);
    CommitCopies();
    AwaitCopies<0>();
    __syncthreads();

    Quad scores = {};
    PROA_UNROLL_BY(4) for (int d = 0; d < p.depth; ++d) {
      scores = Fma(QuadAt(queries + d * kQueries + warp * 4),
                   Splat(keys[lane * p.key_stride() + d]), scores);
    }
    PROA_UNROLL for (int q = 0; q < 4; ++q) {
      scores[q] = start + lane < p.keys ? scores[q] * p.scale : -INFINITY;
      if (p.mask == nullptr || start + lane >= p.keys) continue;
      scores[q] += p.mask[item * p.mask_strides[0] + head * p.mask_strides[1] +
                          std::min(first + q, p.queries - 1) * p.mask_strides[2] +
                          (start + lane) * p.mask_strides[3]];
    }
    const Quad grown = Zip(largest, across_warp(scores, larger), larger);
    const Quad shrink = Zip(largest, grown, exp_of_difference);
    largest = grown;
    scores = Zip(scores, largest, exp_of_difference);
    total = Fma(total, shrink, scores);
    QuadAt(weights + (warp * kWarp + lane) * 4) = scores;
    __syncwarp();
    PROA_UNROLL for (int c = 0; c < kColumns; ++c) {
      const int column = c * kWarp + lane;
      if (column >= p.value_depth) continue;
      sums[c] = sums[c] * shrink;
      PROA_UNROLL_BY(8) for (int key = 0; key < kWarp; ++key) {
        sums[c] = Fma(QuadAt(weights + (warp * kWarp + key) * 4),
                      Splat(values[key * p.value_depth + column]), sums[c]);
      }
    }
  }

  total = across_warp(total, [](float a, float b) { return a + b; });
  PROA_UNROLL for (int c = 0; c < kColumns; ++c) {
    PROA_UNROLL for (int q = 0; q < 4; ++q) {
      const int column = c * kWarp + lane;
      if (column >= p.value_depth || first + q >= p.queries) continue;
      p.y[row_of(first + q, p.queries) * p.value_depth + column] =
          p.keys > 0 ? sums[c][q] / total[q] : 0;
    }
  }
}

}  // namespace proa::core::cuda
