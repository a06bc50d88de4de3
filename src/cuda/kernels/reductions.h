#pragma once

#include "cuda/kernels/cooperation.h"
#include "cuda/kernels/functions.h"

namespace proa::core::cuda {

/// In the block that completes some results, calls `use` on all threads. Those that hold a quad of
/// the result give it with its offset, and the number of floats from there to the end of the row.
__device__ inline void ReduceInBlock(const Reduction& p, const auto& use) {
  using Fn = Reduce::Fn;
  const auto combine = [&](const Quad& a, const Quad& b) {
    return Zip(a, b, [&](float x, float y) {
      return p.fn == Fn::kMax ? fmaxf(x, y) : p.fn == Fn::kMin ? fminf(x, y) : x + y;
    });
  };
  const Quad nothing = Splat(p.fn == Fn::kMax ? -INFINITY : p.fn == Fn::kMin ? INFINITY : 0);
  const int lane = static_cast<int>(threadIdx.x) & (p.lanes - 1);
  const int phase = static_cast<int>(threadIdx.x) / p.lanes;
  const int phases = kBlock / p.lanes;
  // Threads past the end repeat the last item, since all must reach the barriers.
  const int item = static_cast<int>(blockIdx.x) * p.lanes + lane;
  int outer = std::min(item, p.items - 1);
  const int wanted = p.quads.Split(outer) * 4;
  const int column = wanted < p.inner ? wanted : 0;
  const int count = p.inner - column;
  const float* x = p.x + outer * p.length * p.inner + column;
  const int result = outer * p.inner + column;

  Quad total = nothing;
  const int begin = static_cast<int>(blockIdx.y) * p.length_per_share;
  const int end = begin + std::min(p.length_per_share, p.length - begin);
  if (p.centers != nullptr) {
    const Quad center = Load(p.centers + result, count) * Splat(-1);
    PROA_UNROLL_BY(4) for (int i = begin + phase; i < end; i += phases) {
      const Quad distance = Load(x + i * p.inner, count) + center;
      total = Fma(distance, distance, total);
    }
  } else if (p.inner % 4 == 0 && IsAligned(p.x)) {
    // With no branch in a load, several are under way at once.
    PROA_UNROLL_BY(4) for (int i = begin + phase; i < end; i += phases) {
      total = combine(total, QuadAt(x + i * p.inner));
    }
  } else {
    for (int i = begin + phase; i < end; i += phases)
      total = combine(total, Load(x + i * p.inner, count));
  }
  total = AcrossPhases(total, p.lanes, combine);

  if (gridDim.y > 1) {
    if (phase == 0) QuadAt(ShareOf(p.shares, blockIdx.y, p.lanes) + lane * 4) = total;
    if (!ArrivesLast(p.shares)) return;
    total = nothing;
    PROA_UNROLL_BY(4) for (uint32_t share = phase; share < gridDim.y; share += phases) {
      total = combine(total, LoadShare(ShareOf(p.shares, share, p.lanes) + lane * 4));
    }
    total = AcrossPhases(total, p.lanes, combine);
  }
  if (p.fn == Fn::kMean)
    total = Map(total, [&](float sum) { return sum / static_cast<float>(p.length); });
  use(total, result, phase == 0 && item < p.items && wanted < p.inner ? count : 0);
}

__device__ inline void Compute(const Reduction& p) {
  ReduceInBlock(p, [&](const Quad& total, int offset, int count) {
    if (count > 0) Store(total, p.y + offset, count);
  });
}

__device__ inline void Compute(const Excitation& p) {
  __shared__ Quad quads[Excitation::kMaxWidth / 4];
  const auto* const x = reinterpret_cast<const float*>(quads);
  const auto thread = static_cast<int>(threadIdx.x);
  ReduceInBlock(p, [&](Quad own, int, int count) {
    for (int i = 0, terms = p.inner; i < p.layer_count; terms = p.layers[i++].columns) {
      if (count > 0) quads[thread] = own;
      __syncthreads();
      const Excitation::Layer& layer = p.layers[i];
      const int column = (thread & (layer.lanes - 1)) * 4;
      const int phase = thread / layer.lanes;
      count = layer.columns - column;
      const Quad bias =
          count > 0 && layer.bias != nullptr ? Load(layer.bias + column, count) : Splat(0);
      own = count > 0 ? Dot(x, layer.weights + column, layer.columns, count, phase, terms,
                            kBlock / layer.lanes)
                      : Splat(0);
      // Its barriers also keep the next layer's input from overwriting this one's.
      own = AcrossPhases(own, layer.lanes, [](const Quad& a, const Quad& b) { return a + b; });
      own = Apply(layer.activation, own + bias);
      if (phase > 0) count = 0;
    }
    if (count > 0)
      Store(own, p.y + blockIdx.x * p.layers[p.layer_count - 1].columns + thread * 4, count);
  });
}

/// A thread's part of its team's line.
class LinePart {
 public:
  __device__ explicit LinePart(const LineSet& lines)
      : lines_(lines), member_(static_cast<int>(threadIdx.x) & (lines.team - 1)) {
    number = static_cast<int>(blockIdx.x * (kBlock / lines.team) + threadIdx.x / lines.team);
    length_ = number < lines.count ? lines.length : 0;
    int outer = std::min(number, lines.count - 1);
    const int inner = lines.step.Split(outer);
    start_ = outer * lines.length * lines.step.value + inner;
  }

  __device__ bool leads() const { return member_ == 0 && number < lines_.count; }

  __device__ float At(int position) const {
    return lines_.x[start_ + position * lines_.step.value];
  }

  /// Combines `term` of each element and its position, for the whole team.
  template <class T>
  __device__ T Fold(T total, const auto& term, const auto& combine) const {
    PROA_UNROLL_BY(4) for (int i = member_; i < length_; i += lines_.team) {
      total = combine(total, term(At(i), i));
    }
    return AcrossTeam(total, lines_.team, combine);
  }
  __device__ float Sum(const auto& term) const {
    return Fold(0.0F, term, [](float a, float b) { return a + b; });
  }

  /// For lines with a step of 1.
  __device__ void Transform(float* y, const auto& f) const {
    constexpr int kAhead = 4;
    for (int first = member_; first < length_; first += kAhead * lines_.team) {
      float results[kAhead];
      PROA_UNROLL for (int k = 0; k < kAhead; ++k) {
        const int i = std::min(first + k * lines_.team, length_ - 1);
        results[k] = f(lines_.x[start_ + i], i);
      }
      PROA_UNROLL for (int k = 0; k < kAhead; ++k) {
        if (const int i = first + k * lines_.team; i < length_) y[start_ + i] = results[k];
      }
    }
  }

  int number;

 private:
  const LineSet& lines_;
  int member_;
  int length_;
  int start_;
};

__device__ inline void Compute(const LineSoftmax& p) {
  const LinePart line(p);
  const float largest = line.Fold(
      -INFINITY, [](float x, int) { return x; }, [](float a, float b) { return fmaxf(a, b); });
  const float factor = 1 / line.Sum([=](float x, int) { return expf(x - largest); });
  line.Transform(p.y, [=](float x, int) { return expf(x - largest) * factor; });
}

__device__ inline void Compute(const LineNorm& p) {
  const LinePart line(p);
  const auto length = static_cast<float>(p.length);
  const float mean = line.Sum([](float x, int) { return x; }) / length;
  const float variance = line.Sum([=](float x, int) { return (x - mean) * (x - mean); }) / length;
  const float factor = 1 / sqrtf(variance + p.epsilon);
  line.Transform(p.y,
                 [&](float x, int i) { return fmaf((x - mean) * factor, p.scale[i], p.bias[i]); });
}

__device__ inline void Compute(const LineExtreme& p) {
  // The upper half ranks the element, with NaN on top, and the lower half breaks ties.
  const auto rank = [&](float x, int i) {
    constexpr uint32_t kSign = 1U << 31;
    const uint32_t size = __float_as_uint(fabsf(x));
    const uint32_t key = isnan(x) ? ~0U : x < 0 ? kSign - size : kSign + size;
    return uint64_t{p.largest ? key : ~key} << 32 | static_cast<uint32_t>(p.last ? i : ~i);
  };
  const LinePart line(p);
  const auto tie = static_cast<uint32_t>(
      line.Fold(uint64_t{0}, rank, [](uint64_t a, uint64_t b) { return std::max(a, b); }));
  const auto winner = static_cast<int>(p.last ? tie : ~tie);
  if (line.leads()) p.y[line.number] = winner;
  if (p.values == nullptr) return;
  float value = line.number < p.count ? line.At(winner) : 0;
  if (p.softmax) value = 1 / line.Sum([=](float x, int) { return expf(x - value); });
  if (line.leads()) p.values[line.number] = value;
}

}  // namespace proa::core::cuda
