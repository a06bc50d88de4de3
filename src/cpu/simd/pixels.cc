#include "cpu/simd/pixels.h"

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/pixels.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

/// Pools `kVectors` vectors of channels at once, which hides the latency of each one's chain.
template <bool kMax, int kVectors>
HWY_INLINE void PoolVectors(const PoolTask& task, const float* corner, Partial last, float* pixel) {
  Tile<1, kVectors> results;
  results.ForEach([&](int, int, Vector& v)
                      PROA_VECTOR_LAMBDA { v = Splat(kMax ? task.constant : 0); });
  for (int64_t row = 0; row < task.rows; ++row) {
    const float* from = corner + row * task.row_stride;
    for (int64_t column = 0; column < task.columns; ++column, from += task.column_stride) {
      results.ForEach([&](int, int j, Vector& v) PROA_VECTOR_LAMBDA {
        const Vector x =
            j + 1 < kVectors ? Whole{}.Load(from + j * kLanes) : last.Load(from + j * kLanes);
        v = kMax ? hn::Max(x, v) : hn::Add(x, v);
      });
    }
  }
  const Vector factor = Splat(kMax ? 1 : task.constant);
  results.ForEach([&](int, int j, Vector& v) PROA_VECTOR_LAMBDA {
    float* to = pixel + j * kLanes;
    j + 1 < kVectors ? Whole{}.Store(hn::Mul(v, factor), to) : last.Store(hn::Mul(v, factor), to);
  });
}

template <bool kMax, int kVectors = 6>
HWY_INLINE void PoolChannels(const PoolTask& task, int64_t channel, float* pixels) {
  for (; task.channels - channel > (kVectors - 1) * kLanes; channel += kVectors * kLanes) {
    const int64_t in_last = HWY_MIN(task.channels - channel - (kVectors - 1) * kLanes, kLanes);
    for (int64_t i = 0; i < task.count; ++i) {
      PoolVectors<kMax, kVectors>(task, task.corner + i * task.step + channel,
                                  {static_cast<size_t>(in_last)},
                                  pixels + i * task.channels + channel);
    }
  }
  if constexpr (kVectors > 1) PoolChannels<kMax, kVectors - 1>(task, channel, pixels);
}

void PoolPixels(const PoolTask& shared, float* pixels) {
  const PoolTask task = shared;  // A copy, which stores to the output cannot change.
  task.kind == PoolKind::kMax ? PoolChannels<true>(task, 0, pixels)
                              : PoolChannels<false>(task, 0, pixels);
}

HWY_INLINE Vector Between(Vector a, Vector b, float weight) {
  return hn::MulAdd(b, Splat(weight), hn::Mul(a, Splat(1 - weight)));
}

void ResizePixels(const ResizeTask& shared, float* pixels) {
  const ResizeTask task = shared;  // A copy, which stores to the output cannot change.
  for (const Resize::Sample sample : task.columns) {
    const int64_t left = sample.first * task.input_stride;
    const int64_t right = sample.second * task.input_stride;
    ForVectors(task.channels, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
      const auto along = [&](const float* row) PROA_VECTOR_LAMBDA {
        return Between(access.Load(row + left + i), access.Load(row + right + i), sample.weight);
      };
      access.Store(task.lower == nullptr
                       ? access.Load(task.upper + left + i)
                       : Between(along(task.upper), along(task.lower), task.lower_weight),
                   pixels + i);
    });
    pixels += task.output_stride;
  }
}

void CopyPixels(const float* from, int64_t from_stride, int64_t channels, int64_t count, float* to,
                int64_t to_stride) {
  for (; count > 0; --count, from += from_stride, to += to_stride) {
    ForVectors(channels, [&](int64_t i, auto access)
                             PROA_VECTOR_LAMBDA { access.Store(access.Load(from + i), to + i); });
  }
}

void BlendPixels(std::span<const WeightedPixel> terms, int64_t channels, float* sum) {
  ForVectors(channels, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
    Vector total = Splat(0);
    for (const WeightedPixel& term : terms) {
      total = hn::MulAdd(access.Load(term.channels + i), Splat(term.weight), total);
    }
    access.Store(total, sum + i);
  });
}

void SpreadOfPixels(const float* pixels, int64_t count, int64_t channels, const float* centre,
                    float* sums) {
  ForVectors(channels, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
    const Vector middle = access.Load(centre + i);
    const auto add = [&](int64_t pixel, Vector& sum) PROA_VECTOR_LAMBDA {
      const Vector distance = hn::Sub(access.Load(pixels + pixel * channels + i), middle);
      sum = hn::MulAdd(distance, distance, sum);
    };
    // Two sums hide half of the latency of each.
    Vector even = Splat(0);
    Vector odd = Splat(0);
    for (int64_t pixel = 0; pixel + 1 < count; pixel += 2) {
      add(pixel, even);
      add(pixel + 1, odd);
    }
    if (count % 2 != 0) add(count - 1, even);
    access.Store(hn::Add(even, odd), sums + i);
  });
}

constexpr PixelRoutines kRoutines = {PoolPixels, ResizePixels, CopyPixels, BlendPixels,
                                     SpreadOfPixels};

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::PixelRoutines& proa::core::cpu::PixelsFor(Isa isa) {
  return PROA_FOR_ISA(isa, kRoutines);
}
#endif
