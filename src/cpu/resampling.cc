#include "ops/resampling.h"

#include <algorithm>
#include <limits>

#include "cpu/image_kernel.h"
#include "cpu/kernels.h"
#include "cpu/simd/pixels.h"

namespace proa::core::cpu {
namespace {

/// Roughly what it costs to read this many pixels, and write one.
int64_t PixelCycles(const Image& image, int64_t reads) {
  return 20 + (reads + 1) * CeilDiv(image.channels, 8);
}

float PoolConstant(PoolKind kind, int64_t count) {
  return kind == PoolKind::kMax ? std::numeric_limits<float>::lowest()
                                : 1 / static_cast<float>(count);
}

class PoolKernel final : public ImageKernel {
 public:
  PoolKernel(const Pool& op, Isa isa) : op_(op), routines_(&PixelsFor(isa)) {}

  Traits TraitsFor(const Images& images) const override {
    return {4 + (op_.window.y.size * op_.window.x.size + 1) * CeilDiv(images.input().channels, 8)};
  }

  Region InputRegion(const Images& images, const Region& output) const override {
    return WindowRegion(op_.window, images.input(), output);
  }

  void Compute(const Images& images, const Region& region, float*) const override {
    const Image& input = images.input();
    const Window window = op_.window.Resolved(input.height, input.width);
    const WindowAxis& y = window.y;
    const WindowAxis& x = window.x;
    const int64_t counted_inside = op_.divisor == Pool::Divisor::kNone ? 1 : x.size;
    // The first window that reaches past the image's right side.
    const int64_t inside_end = FloorDiv(input.width - x.Sources({0, 1}).end, x.stride) + 1;
    ForRows(region, [&](int64_t item, int64_t row) {
      const Range rows = y.TapsWithin(row, {0, input.height});
      const int64_t counted_rows = op_.CountedTaps(y, row, input.height);
      for (int64_t column = region.columns.begin; column < region.columns.end;) {
        const bool is_inside = x.Source(column, 0) >= 0 && column < inside_end;
        const int64_t count = is_inside ? std::min(inside_end, region.columns.end) - column : 1;
        const Range columns = is_inside ? Range{0, x.size} : x.TapsWithin(column, {0, input.width});
        const int64_t counted =
            counted_rows * (is_inside ? counted_inside : op_.CountedTaps(x, column, input.width));
        routines_->pool(
            {op_.kind,
             input.Pixel(item, y.Source(row, rows.begin), x.Source(column, columns.begin)),
             rows.size(), y.dilation * input.row_stride, columns.size(),
             x.dilation * input.pixel_stride, input.channels, PoolConstant(op_.kind, counted),
             count, x.stride * input.pixel_stride},
            images.output.Pixel(item, row, column));
        column += count;
      }
    });
  }

 private:
  Pool op_;
  const PixelRoutines* routines_;
};

class AdaptivePoolKernel final : public ImageKernel {
 public:
  AdaptivePoolKernel(PoolKind kind, Isa isa) : kind_(kind), routines_(&PixelsFor(isa)) {}

  Traits TraitsFor(const Images& images) const override {
    const Image& input = images.input();
    return {PixelCycles(input, CeilDiv(input.height, images.output.height) *
                                   CeilDiv(input.width, images.output.width))};
  }

  Region InputRegion(const Images& images, const Region& output) const override {
    const auto cells = [](Range outputs, int64_t size, int64_t input_size) -> Range {
      return {AdaptivePool::Cell(outputs.begin, size, input_size).begin,
              AdaptivePool::Cell(outputs.end - 1, size, input_size).end};
    };
    return {output.batch, cells(output.rows, images.output.height, images.input().height),
            cells(output.columns, images.output.width, images.input().width)};
  }

  void Compute(const Images& images, const Region& region, float*) const override {
    const Image& input = images.input();
    ForRows(region, [&](int64_t item, int64_t row) {
      const Range rows = AdaptivePool::Cell(row, images.output.height, input.height);
      for (int64_t column = region.columns.begin; column < region.columns.end; ++column) {
        const Range columns = AdaptivePool::Cell(column, images.output.width, input.width);
        routines_->pool({kind_, input.Pixel(item, rows.begin, columns.begin), rows.size(),
                         input.row_stride, columns.size(), input.pixel_stride, input.channels,
                         PoolConstant(kind_, rows.size() * columns.size())},
                        images.output.Pixel(item, row, column));
      }
    });
  }

 private:
  PoolKind kind_;
  const PixelRoutines* routines_;
};

class ResizeKernel final : public ImageKernel {
 public:
  ResizeKernel(Resize op, Isa isa) : op_(std::move(op)), routines_(&PixelsFor(isa)) {}

  Traits TraitsFor(const Images& images) const override {
    return {PixelCycles(images.input(), op_.mode == Resize::Mode::kLinear ? 4 : 1)};
  }

  Region InputRegion(const Images& images, const Region& output) const override {
    return {output.batch,
            {Down(images, output.rows.begin).first, Down(images, output.rows.end - 1).second + 1},
            {Across(images, output.columns.begin).first,
             Across(images, output.columns.end - 1).second + 1}};
  }

  void Compute(const Images& images, const Region& region, float*) const override {
    constexpr int64_t kStrip = 256;
    const Image& input = images.input();
    std::array<Resize::Sample, kStrip> columns;
    for (int64_t left = region.columns.begin; left < region.columns.end; left += kStrip) {
      const int64_t count = std::min(kStrip, region.columns.end - left);
      for (int64_t i = 0; i < count; ++i) columns[i] = Across(images, left + i);
      ForRows(region, [&](int64_t item, int64_t row) {
        const Resize::Sample rows = Down(images, row);
        const bool blends = op_.mode == Resize::Mode::kLinear;
        routines_->resize(
            {input.Pixel(item, rows.first, 0), blends ? input.Pixel(item, rows.second, 0) : nullptr,
             rows.weight, std::span(columns).first(count), input.pixel_stride,
             images.output.pixel_stride, input.channels},
            images.output.Pixel(item, row, left));
      });
    }
  }

 private:
  Resize::Sample SampleAt(const Images& images, size_t axis, int64_t output) const {
    return op_.SampleAt(axis, output, {images.output.height, images.output.width},
                        {images.input().height, images.input().width});
  }
  Resize::Sample Down(const Images& images, int64_t row) const { return SampleAt(images, 0, row); }
  Resize::Sample Across(const Images& images, int64_t column) const {
    return SampleAt(images, 1, column);
  }

  Resize op_;
  const PixelRoutines* routines_;
};

}  // namespace

std::unique_ptr<Kernel> MakePool(const Node& node, Isa isa) {
  return std::make_unique<PoolKernel>(*node.op.As<Pool>(), isa);
}

std::unique_ptr<Kernel> MakeAdaptivePool(const Node& node, Isa isa) {
  return std::make_unique<AdaptivePoolKernel>(node.op.As<AdaptivePool>()->kind, isa);
}

std::unique_ptr<Kernel> MakeResize(const Node& node, Isa isa) {
  return std::make_unique<ResizeKernel>(*node.op.As<Resize>(), isa);
}

}  // namespace proa::core::cpu
