#pragma once

#include "cuda/kernels/cooperation.h"
#include "cuda/kernels/functions.h"

// What every way to compute a Product shares, and the plainest of those ways.

namespace proa::core::cuda {

/// The window that is one row of the left matrix.
struct RowWindow {
  RowWindow() = default;
  __device__ RowWindow(const Product& p, int row) : image(row) {
    left = p.across.Source(p.across.outputs.Split(image), 0);
    top = p.down.Source(p.down.outputs.Split(image), 0);
  }

  /// The offset of the pixel at some distance from the first tap, or -1 in the padding.
  __device__ int PixelAt(const Product& p, int down, int across) const {
    const int y = top + down;
    const int x = left + across;
    if (!Within(y, p.down.inputs) || !Within(x, p.across.inputs)) return -1;
    return ((image * p.down.inputs + y) * p.across.inputs + x) * p.x_stride;
  }

  int image;
  int top;
  int left;
};

/// Four sums in float32, over every `phases`-th channel of each tap.
__device__ inline Quad PlainSums(const Product& p, int item, int row, int column, int phase,
                                 int phases) {
  const RowWindow window(p, row);
  const float* x = p.x + p.items.Offset(item, Product::kInput);
  const float* weights = p.weights + p.items.Offset(item, Product::kWeights) + column;
  const int count = p.columns - column;
  const int depth = p.terms > 0 ? p.depth.value : 0;
  Quad sums = {};
  for (int i = 0; i < p.down.taps.value; ++i) {
    for (int j = 0; j < p.across.taps.value; ++j, weights += depth * p.weight_stride) {
      const int pixel = window.PixelAt(p, i * p.down.dilation, j * p.across.dilation);
      if (pixel < 0) continue;
      if (p.gate == nullptr) {
        sums = Dot(x + pixel, weights, p.weight_stride, count, phase, depth, phases, sums);
        continue;
      }
      PROA_UNROLL_BY(1) for (int k = phase; k < depth; k += phases) {
        const float gated = x[pixel + k] * p.gate[window.image * depth + k];
        sums = Fma(Splat(gated), Load(weights + k * p.weight_stride, count), sums);
      }
    }
  }
  return sums;
}

/// Stores a thread's sums, which are the same four columns of any rows of one batch item.
class ColumnWriter {
 public:
  __device__ ColumnWriter(const Product& p, int item, int column)
      : p_(p),
        start_(p.items.Offset(item, Product::kOutput)),
        column_(column),
        bias_(p.phase_columns == 0 && column < p.columns
                  ? BiasOf(p.outlet, start_ + column, p.columns - column)
                  : Splat(0)) {}

  __device__ void Store(int row, const Quad& sums) const {
    if (p_.phase_columns > 0) return Spread(row, sums);
    Complete(p_.outlet, sums + bias_, start_ + row * p_.y_stride + column_, p_.columns - column_);
  }

 private:
  /// For a transposed convolution, whose columns are the stride's phases and then the channels.
  __device__ void Spread(int image, Quad sums) const {
    const int left =
        p_.across.outputs.Split(image) * p_.spread_across.phases.value - p_.spread_across.crop;
    const int top =
        p_.down.outputs.Split(image) * p_.spread_down.phases.value - p_.spread_down.crop;
    const int count = p_.phase_columns % 4 == 0 ? 4 : 1;
    PROA_UNROLL_BY(1) for (int i = column_; i < std::min(column_ + 4, p_.columns); i += count) {
      int phase = i / p_.phase_columns;
      const int channel = start_ + i - phase * p_.phase_columns;
      const int x = left + p_.spread_across.phases.Split(phase);
      const int y = top + phase;
      if (Within(y, p_.spread_down.outputs) && Within(x, p_.spread_across.outputs)) {
        const int pixel = (image * p_.spread_down.outputs + y) * p_.spread_across.outputs + x;
        Complete(p_.outlet, sums + BiasOf(p_.outlet, channel, count), pixel * p_.y_stride + channel,
                 count);
      }
      sums = {sums[1], sums[2], sums[3], 0};
    }
  }

  const Product& p_;
  int start_;
  int column_;
  Quad bias_;
};

__device__ inline void Compute(const DirectProduct& p) {
  const int phase = static_cast<int>(threadIdx.x) / p.lanes;
  int item = static_cast<int>(blockIdx.x * p.lanes + (threadIdx.x & (p.lanes - 1)));
  const int column = p.quads.Split(item) * 4;
  const int row = p.row_count.Split(item);
  const ColumnWriter writer(p, std::min(item, p.batch - 1), column);
  Quad sums = item < p.batch ? PlainSums(p, item, row, column, phase, kBlock / p.lanes) : Splat(0);
  sums = AcrossPhases(sums, p.lanes, [](const Quad& a, const Quad& b) { return a + b; });
  if (phase == 0 && item < p.batch) writer.Store(row, sums);
}

}  // namespace proa::core::cuda
