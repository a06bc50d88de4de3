#pragma once

#include <cuda_fp16.h>

#include "cuda/arguments.h"

// The instructions that CUDA C++ has no plain spelling for.

#define PROA_PRAGMA(text) _Pragma(#text)
#define PROA_UNROLL PROA_PRAGMA(unroll)
#define PROA_UNROLL_BY(count) PROA_PRAGMA(unroll count)
#define PROA_OUT_OF_LINE __noinline__

namespace proa::core::cuda {

/// The launch's dynamic shared memory.
__device__ inline float* SharedMemory() {
  extern __shared__ __align__(16) float memory[];
  return memory;
}

/// Starts a copy into shared memory. Unless the source `exists`, it is not read, and zeros arrive.
template <int kBytes>
__device__ void CopyAsync(float* to, const float* from, bool exists) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(
                   static_cast<uint32_t>(__cvta_generic_to_shared(to))),
               "l"(from), "n"(kBytes), "r"(exists ? kBytes : 0));
#else
  using Unit = std::conditional_t<kBytes == 16, float4, float>;
  *reinterpret_cast<Unit*>(to) = exists ? *reinterpret_cast<const Unit*>(from) : Unit{};
#endif
}

/// Makes a group of the copies that the thread has started since its last group.
__device__ inline void CommitCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

/// Waits for all of the thread's groups but the latest `kPending`.
template <int kPending>
__device__ void AwaitCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
}

// The operands of a warp's 16x8x16 product. Thread 4 * g + m holds rows g and g + 8 of the left
// one, column g of the right one, and terms m, m + 4, m + 8 and m + 12 of both. The constructors
// take a function of the distances from (g, m). For float16 that is another order of the terms
// than PTX describes, which changes no sum, and lets both types share one layout in shared memory.

template <Math kMath>
inline constexpr int kWordsPerColumn = kMath == Math::kTf32 ? 4 : 2;

template <Math kMath>
__device__ uint32_t WordOf(const auto& element, int index) {
  if constexpr (kMath == Math::kFp16) {
    const __half2 pair = __floats2half2_rn(element(index * 8), element(index * 8 + 4));
    return *reinterpret_cast<const uint32_t*>(&pair);
  } else {
    uint32_t word = 0;
#if __CUDA_ARCH__ >= 900
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(word) : "f"(element(index * 4)));
#elif __CUDA_ARCH__ >= 800
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(element(index * 4)));
#endif
    return word;
  }
}

template <Math kMath>
struct RightFragment {
  RightFragment() = default;
  __device__ explicit RightFragment(const auto& element) {
    PROA_UNROLL for (int i = 0; i < kWordsPerColumn<kMath>; ++i) words[i] =
        WordOf<kMath>(element, i);
  }

  uint32_t words[kWordsPerColumn<kMath>];
};

template <Math kMath>
struct LeftFragment {
  __device__ explicit LeftFragment(const auto& element) {
    PROA_UNROLL for (int i = 0; i < 2 * kWordsPerColumn<kMath>; ++i) {
      words[i] = WordOf<kMath>([&](int term) { return element(i % 2 * 8, term); }, i / 2);
    }
  }

  uint32_t words[2 * kWordsPerColumn<kMath>];
};

#define PROA_MMA(form, a, b)                                                                     \
  asm volatile("mma.sync.aligned." form " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                      \
               : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"((b)[0]), "r"((b)[1]))

/// The thread's sums are columns 2 * m and 2 * m + 1 of its two rows.
template <Math kMath>
__device__ void MultiplyAdd(const LeftFragment<kMath>& left, const RightFragment<kMath>& right,
                            float (&sums)[4]) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kMath == Math::kTf32) {
    PROA_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", left.words, right.words);
    PROA_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", left.words + 4, right.words + 2);
  } else {
    PROA_MMA("m16n8k16.row.col.f32.f16.f16.f32", left.words, right.words);
  }
#else
  if constexpr (kMath == Math::kTf32) __trap();  // A load refuses TF32 on these GPUs.
  PROA_UNROLL for (int i = 0; i < 2; ++i) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left.words[2 * i]), "r"(left.words[2 * i + 1]), "r"(right.words[i]));
  }
#endif
}

#undef PROA_MMA

}  // namespace proa::core::cuda
