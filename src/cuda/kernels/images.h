#pragma once

#include <cfloat>

#include "cuda/kernels/functions.h"

// Kernels that treat each channel of an image on its own.

namespace proa::core::cuda {

/// The quad of an image's output that a thread computes.
class OutputQuad {
 public:
  __device__ explicit OutputQuad(const ImagePair& images) : images_(images), image_(Item()) {
    channel_ = images.quads.Split(image_) * 4;
    pixel_ = image_;
    column = images.width.Split(image_);
    row = images.height.Split(image_);
  }

  /// An input pixel may hold the output's channels several times over.
  __device__ Quad Input(int64_t y, int64_t x, int part = 0, int parts = 1) const {
    const int pixel =
        (image_ * images_.x_height + static_cast<int>(y)) * images_.x_width + static_cast<int>(x);
    return Load(images_.x + (pixel * parts + part) * images_.channels + channel_,
                images_.channels - channel_);
  }
  /// The same quad of another tensor of the output's shape.
  __device__ Quad Of(const float* other) const {
    return Load(other + pixel_ * images_.channels + channel_, images_.channels - channel_);
  }
  __device__ void Set(const Quad& value) const {
    Store(value, images_.y + pixel_ * images_.channels + channel_, images_.channels - channel_);
  }

  int row;
  int column;

 private:
  const ImagePair& images_;
  int image_;
  int pixel_;
  int channel_;
};

__device__ inline void Compute(const Pooling& p) {
  if (Item() >= p.items) return;
  const OutputQuad out(p);
  struct Taps {
    int first;
    int count;
    int step;
    int counted;
  };
  const bool is_max = p.pool.kind == PoolKind::kMax;
  const auto taps_of = [&](const WindowAxis& axis, int output, int outputs, int inputs) -> Taps {
    if (p.is_adaptive) {
      const Range cell = AdaptivePool::Cell(output, outputs, inputs);
      const auto count = static_cast<int>(cell.size());
      return {static_cast<int>(cell.begin), count, 1, count};
    }
    const Range taps = axis.TapsWithin(output, {0, inputs});
    return {static_cast<int>(axis.Source(output, taps.begin)), static_cast<int>(taps.size()),
            static_cast<int>(axis.dilation),
            is_max ? 1 : static_cast<int>(p.pool.CountedTaps(axis, output, inputs))};
  };
  const Taps down = taps_of(p.pool.window.y, out.row, p.height.value, p.x_height);
  const Taps across = taps_of(p.pool.window.x, out.column, p.width.value, p.x_width);
  Quad total = Splat(is_max ? -FLT_MAX : 0);
  for (int i = 0; i < down.count; ++i) {
    for (int j = 0; j < across.count; ++j) {
      const Quad x = out.Input(down.first + i * down.step, across.first + j * across.step);
      total = is_max ? Zip(total, x, [](float a, float b) { return fmaxf(a, b); }) : total + x;
    }
  }
  const float count = static_cast<float>(down.counted) * static_cast<float>(across.counted);
  out.Set(is_max ? total : Map(total, [=](float sum) { return sum / count; }));
}

__device__ inline void Compute(const Resizing& p) {
  if (Item() >= p.items) return;
  const OutputQuad out(p);
  if (p.height.value == p.x_height && p.width.value == p.x_width)
    return out.Set(out.Input(out.row, out.column));
  const auto sample = [&](float scale, int output, int outputs, int inputs) {
    return Resize::SampleNear(
        p.mode, Resize::Position(p.mapping, p.rounded_step, scale, output, outputs, inputs),
        inputs);
  };
  const Resize::Sample down = sample(p.scale_down, out.row, p.height.value, p.x_height);
  const Resize::Sample across = sample(p.scale_across, out.column, p.width.value, p.x_width);
  if (p.mode != Resize::Mode::kLinear) return out.Set(out.Input(down.first, across.first));
  const auto mix = [](const Quad& first, const Quad& second, float weight) {
    return Fma(second, Splat(weight), first * Splat(1 - weight));
  };
  const auto along = [&](int64_t row) {
    return mix(out.Input(row, across.first), out.Input(row, across.second), across.weight);
  };
  out.Set(mix(along(down.first), along(down.second), down.weight));
}

__device__ inline void Compute(const TapSpreading& p) {
  if (Item() >= p.items) return;
  const OutputQuad out(p);
  Quad sum = p.added != nullptr ? out.Of(p.added) : Splat(0);
  PROA_UNROLL for (int tap = 0; tap < 9; ++tap) {
    int row = out.row + tap / 3 - 1;
    int column = out.column + tap % 3 - 1;
    if (!Within(row, p.height.value) || !Within(column, p.width.value)) continue;
    p.factor.Split(row);
    p.factor.Split(column);
    sum = sum + out.Input(row, column, tap, 9);
  }
  out.Set(sum);
}

template <int kSize, int kStride>
__device__ void Compute(const Depthwise<kSize, kStride>& p) {
  constexpr int kRun = DepthwiseWindow::kRun;
  int image = Item();
  if (image >= p.items) return;
  const int channel = p.quads.Split(image) * 4;
  const int left = p.runs.Split(image) * kRun;
  const int first_pixel = image * p.across.outputs.value + left;
  const int row = p.down.outputs.Split(image);
  const int count = kSize > 0 ? 4 : p.channels - channel;
  const auto load = [&](const float* from) { return kSize > 0 ? QuadAt(from) : Load(from, count); };
  const auto input = [&](int y, int x) {
    if (!Within(y, p.down.inputs) || !Within(x, p.across.inputs)) return Splat(0);
    return load(p.x + ((image * p.down.inputs + y) * p.across.inputs + x) * p.channels + channel);
  };
  const auto weights = [&](int tap) { return load(p.weights + tap * p.channels + channel); };

  const Quad bias = BiasOf(p.outlet, channel, count);
  Quad sums[kRun] = {};
  if constexpr (kSize > 0) {
    constexpr int kSpan = (kRun - 1) * kStride + kSize;
    PROA_UNROLL for (int i = 0; i < kSize; ++i) {
      Quad pixels[kSpan];
      PROA_UNROLL for (int j = 0; j < kSpan; ++j) {
        pixels[j] = input(p.down.Source(row, i), left * kStride - p.across.pad + j);
      }
      PROA_UNROLL for (int j = 0; j < kSize; ++j) {
        const Quad w = weights(i * kSize + j);
        PROA_UNROLL for (int k = 0; k < kRun; ++k) sums[k] =
            Fma(pixels[k * kStride + j], w, sums[k]);
      }
    }
  } else {
    for (int i = 0; i < p.down.taps.value; ++i) {
      for (int j = 0; j < p.across.taps.value; ++j) {
        const Quad w = weights(i * p.across.taps.value + j);
        PROA_UNROLL for (int k = 0; k < kRun; ++k) {
          sums[k] = Fma(input(p.down.Source(row, i), p.across.Source(left + k, j)), w, sums[k]);
        }
      }
    }
  }
  PROA_UNROLL for (int k = 0; k < kRun; ++k) {
    if (left + k < p.across.outputs.value)
      Complete(p.outlet, sums[k] + bias, (first_pixel + k) * p.channels + channel, count);
  }
}

}  // namespace proa::core::cuda
