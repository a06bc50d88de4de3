#include "cpu/simd/depthwise.h"

#include <algorithm>

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/depthwise.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

// A tile is one vector of channels, at this many pixels. An input is loaded once, and serves every
// output of the tile that it reaches.
constexpr int kTileColumns = 8;
constexpr int kTileRows = kRegisters == 32 ? 2 : 1;

/// One tile's place in the image, for all of its channels.
struct Site {
  /// The input at the top left of the tile's windows, which may be in the padding.
  const float* input;
  float* output;
  /// The input rows and columns, counted from that corner, that are in the image and of use.
  Range rows;
  Range columns;
  int64_t output_columns;
};

/// Sums for windows of `kSize` columns at a stride of `kStride`, or for any window if `kSize` is 0.
/// With `kEdge`, the tile may reach past the image's sides, and the vector past its channels.
template <int kSize, int kStride, int kRows, bool kEdge>
class WindowSums {
 public:
  using Access = std::conditional_t<kEdge, Partial, Whole>;

  static HWY_INLINE void Compute(const DepthwiseTask& task, const Site& site, int64_t channel,
                                 Access access) {
    const WindowAxis& y = task.window.y;
    const int64_t row_weights = (kSize > 0 ? kSize : task.window.x.size) * kLanes;
    const float* bias = task.weights + channel / kLanes * (kLanes + y.size * row_weights);
    Tile<kRows, kTileColumns> sums;
    sums.ForEach([&](int, int, Vector& sum) PROA_VECTOR_LAMBDA { sum = hn::Load(kFloats, bias); });

    // With two rows there is no dilation, and the second's taps are `stride` rows behind.
    const int64_t lag = y.stride * row_weights;
    const int64_t input_step = y.dilation * task.input.row_stride;
    int64_t tap = site.rows.begin;
    const auto add_rows = [&]<int kFirst, int kEnd>(int64_t end) PROA_VECTOR_LAMBDA {
      for (end = std::min(end, site.rows.end); tap < end; ++tap) {
        AddRow<kFirst, kEnd>(sums, task, site, site.input + channel + tap * input_step,
                             bias + kLanes + tap * row_weights, lag, access);
      }
    };
    if constexpr (kRows == 1) {
      add_rows.template operator()<0, 1>(y.size);
    } else {
      add_rows.template operator()<0, 1>(y.stride);
      add_rows.template operator()<0, 2>(y.size);
      add_rows.template operator()<1, 2>(y.size + y.stride);
    }

    sums.ActivateIfCheap(task.activation);
    const int64_t row_stride = task.output.row_stride;
    const int64_t pixel_stride = task.output.pixel_stride;
    const int64_t columns = site.output_columns;
    float* output = site.output + channel;
    sums.ForEach([&](int i, int j, Vector& sum) PROA_VECTOR_LAMBDA {
      if (!kEdge || j < columns) access.Store(sum, output + i * row_stride + j * pixel_stride);
    });
  }

 private:
  /// Adds one input row to the tile's rows [kFirst, kEnd).
  template <int kFirst, int kEnd>
  static HWY_INLINE void AddRow(Tile<kRows, kTileColumns>& sums, const DepthwiseTask& task,
                                const Site& site, const float* input, const float* weights,
                                int64_t lag, Access access) {
    const int64_t pixel_stride = task.input.pixel_stride;
    const auto is_inside = [&](int64_t column) {
      return !kEdge || (column >= site.columns.begin && column < site.columns.end);
    };
    if constexpr (kSize == 0) {
      const WindowAxis& x = task.window.x;
      for (int64_t tap = 0; tap < x.size; ++tap) {
        sums.ForEach([&](int, int j, Vector& sum) PROA_VECTOR_LAMBDA {
          const int64_t column = j * x.stride + tap * x.dilation;
          if (!is_inside(column)) return;
          sum = hn::MulAdd(access.Load(input + column * pixel_stride),
                           hn::Load(kFloats, weights + tap * kLanes), sum);
        });
      }
    } else {
      PROA_UNROLL
      for (int column = 0; column < (kTileColumns - 1) * kStride + kSize; ++column) {
        const Vector x = is_inside(column) ? access.Load(input) : hn::Zero(kFloats);
        input += pixel_stride;
        sums.ForEach([&](int i, int j, Vector& sum) PROA_VECTOR_LAMBDA {
          const int tap = column - j * kStride;
          if (i < kFirst || i >= kEnd || tap < 0 || tap >= kSize) return;
          sum = hn::MulAdd(x, hn::Load(kFloats, weights - i * lag + tap * kLanes), sum);
        });
      }
    }
  }
};

template <int kSize, int kStride, int kRows>
HWY_NOINLINE void ConvolveRows(const DepthwiseTask& shared, int64_t item, int64_t row) {
  const DepthwiseTask task = shared;  // A copy, which stores to the output cannot change.
  const auto& [y, x, padding] = task.window;
  const Image& input = task.input;
  WindowAxis both_rows = y;
  both_rows.size += (kRows - 1) * y.stride;
  Site site = {.rows = both_rows.TapsWithin(row, {0, input.height})};
  const Range columns = task.region.columns;
  for (int64_t column = columns.begin; column < columns.end; column += kTileColumns) {
    site.output_columns = std::min<int64_t>(kTileColumns, columns.end - column);
    const Range sources = x.Sources({column, column + site.output_columns});
    site.columns = {-sources.begin, std::min(sources.end, input.width) - sources.begin};
    site.input = input.Pixel(item, y.Source(row, 0), sources.begin);
    site.output = task.output.Pixel(item, row, column);
    int64_t channel = 0;
    if (kSize > 0 && sources.begin >= 0 && sources.end <= input.width &&
        site.output_columns == kTileColumns) {
      for (; channel + kLanes <= input.channels; channel += kLanes) {
        WindowSums<kSize, kStride, kRows, false>::Compute(task, site, channel, {});
      }
    }
    for (; channel < input.channels; channel += kLanes) {
      const auto lanes = static_cast<size_t>(std::min(kLanes, input.channels - channel));
      WindowSums<kSize, kStride, kRows, true>::Compute(task, site, channel, {lanes});
    }
  }
}

template <int kSize, int kStride>
void Convolve(const DepthwiseTask& task) {
  const WindowAxis& y = task.window.y;
  const auto& [batch, rows, columns, blocks] = task.region;
  for (int64_t item = batch.begin; item < batch.end; ++item) {
    int64_t row = rows.begin;
    if constexpr (kSize > 0 && kTileRows == 2) {
      for (; row + 2 <= rows.end && y.dilation == 1 && y.stride <= y.size; row += 2) {
        ConvolveRows<kSize, kStride, 2>(task, item, row);
      }
    }
    for (; row < rows.end; ++row) ConvolveRows<kSize, kStride, 1>(task, item, row);
  }
}

DepthwiseRoutine Choose(const WindowAxis& x) {
  const auto is = [&](int64_t size, int64_t stride) {
    return x.size == size && x.stride == stride && x.dilation == 1;
  };
  if (is(3, 1)) return Convolve<3, 1>;
  if (is(3, 2)) return Convolve<3, 2>;
  if (is(5, 1)) return Convolve<5, 1>;
  if (is(5, 2)) return Convolve<5, 2>;
  if (is(7, 1)) return Convolve<7, 1>;
  return Convolve<0, 0>;
}

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
proa::core::cpu::DepthwiseRoutine proa::core::cpu::DepthwiseFor(Isa isa, const WindowAxis& x) {
  return PROA_FOR_ISA(isa, Choose)(x);
}
#endif
