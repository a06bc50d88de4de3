#include "ops/sampling.h"

#include <algorithm>
#include <cmath>

#include "graph/enum_fields.h"
#include "tensor/copy.h"

namespace proa::core {
namespace {

void BlendInDouble(std::span<const WeightedPixel> terms, int64_t channels, float* sum) {
  for (int64_t i = 0; i < channels; ++i) {
    double total = 0;
    for (const WeightedPixel& term : terms) total += double{term.weight} * term.channels[i];
    sum[i] = static_cast<float>(total);
  }
}

/// Collects the terms of one output pixel after another, however many there are.
class Blender {
 public:
  Blender(Blend blend, int64_t channels) : blend_(blend), channels_(channels) {}

  void Start(float* sum) {
    sum_ = sum;
    count_ = 0;
  }
  void Add(const float* pixel, float weight) {
    if (count_ == terms_.size()) {
      Finish();
      terms_[0] = {sum_, 1};
      count_ = 1;
    }
    terms_[count_++] = {pixel, weight};
  }
  void Finish() const { blend_({terms_.data(), count_}, channels_, sum_); }

 private:
  Blend blend_;
  int64_t channels_;
  float* sum_ = nullptr;
  size_t count_ = 0;
  std::array<WeightedPixel, 64> terms_;
};

/// A position that is safe to make an integer of. NaN lies far outside any image.
float Bounded(float position) {
  constexpr float kFar = 1 << 30;
  return position > -kFar ? std::min(position, kFar) : -kFar;
}

/// Of a Bounded position. Without SSE4.1, std::floor is a call.
int64_t Floor(float position) {
  const auto whole = static_cast<int64_t>(position);
  return whole - (position < static_cast<float>(whole) ? 1 : 0);
}

/// Keys' filter, at a distance from 0 to 2.
float CubicWeight(float x, float slope) {
  if (x <= 1) return ((slope + 2) * x - (slope + 3)) * x * x + 1;
  return ((slope * x - 5 * slope) * x + 8 * slope) * x - 4 * slope;
}

/// The weights of one axis of Interpolate.
class Filter {
 public:
  Filter(const Interpolate& op, const Call& call)
      : op_(op),
        inputs_(call.inputs[Interpolate::kInput].shape[op.axis]),
        outputs_(call.outputs[0].shape[op.axis]),
        region_(call.Optional(Interpolate::kRegion).as()) {
    if (const View scale = call.Optional(Interpolate::kScale)) {
      scale_ = *scale.as();
      Require<InputError>(scale_ > 0 && std::isfinite(scale_), "cannot resize by {}", scale_);
    }
    const auto inputs = static_cast<float>(inputs_);
    const float scale = scale_ > 0 ? scale_ : static_cast<float>(outputs_) / inputs;
    // No scale that leaves an output is below the lower bound, which keeps the filter finite.
    if (op.antialias) narrowing_ = std::clamp(scale, 0.5F / inputs, 1.0F);
  }

  bool ChangesNothing() const {
    return inputs_ == outputs_ && region_ == nullptr && (scale_ == 0 || scale_ == 1);
  }

  /// Stores the weights of the inputs that an output reads, and returns those inputs. There are
  /// none outside a region.
  Range WeightsFor(int64_t output, float* weights) const {
    const float position = Bounded(Position(output));
    const auto last = static_cast<float>(inputs_ - 1);
    if (region_ != nullptr && (position < 0 || position > last)) return {};
    const bool is_cubic = op_.mode == Resize::Mode::kCubic;
    if (!is_cubic && op_.mode != Resize::Mode::kLinear) {
      const int64_t nearest = Resize::SampleNear(op_.mode, position, inputs_).first;
      weights[0] = 1;
      return {nearest, nearest + 1};
    }
    const float radius = (is_cubic ? 2.0F : 1.0F) / narrowing_;
    const Range taps = {Floor(position - radius) + 1, -Floor(-position - radius)};
    const auto inside = [&](int64_t tap) { return std::clamp<int64_t>(tap, 0, inputs_ - 1); };
    const Range read = {inside(taps.begin), inside(std::max(taps.begin, taps.end - 1)) + 1};
    std::fill_n(weights, read.size(), 0.0F);
    float total = 0;
    for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
      if (op_.excludes_outside && tap != inside(tap)) continue;
      const float distance = std::abs(static_cast<float>(tap) - position) * narrowing_;
      const float weight = is_cubic ? CubicWeight(distance, op_.cubic_slope) : 1 - distance;
      weights[inside(tap) - read.begin] += weight;
      total += weight;
    }
    for (int64_t i = 0; total != 0 && i < read.size(); ++i) weights[i] /= total;
    return read;
  }

 private:
  float Position(int64_t output) const {
    if (region_ == nullptr) {
      return Resize::Position(op_.mapping, op_.rounded_step, scale_, output, outputs_, inputs_);
    }
    const auto last = static_cast<float>(inputs_ - 1);
    if (outputs_ == 1) return 0.5F * (region_[0] + region_[1]) * last;
    return region_[0] * last + static_cast<float>(output) * (region_[1] - region_[0]) * last /
                                   static_cast<float>(outputs_ - 1);
  }

  const Interpolate& op_;
  int64_t inputs_;
  int64_t outputs_;
  const float* region_;
  float scale_ = 0;
  float narrowing_ = 1;
};

/// The pixels that one sample reads along one axis, as offsets in floats.
class Taps {
 public:
  struct Tap {
    int64_t offset;
    float weight;
  };

  void Add(int64_t offset, float weight) { taps_[count_++] = {offset, weight}; }
  const Tap* begin() const { return taps_.data(); }
  const Tap* end() const { return begin() + count_; }

 private:
  size_t count_ = 0;
  std::array<Tap, 4> taps_;
};

/// The pixel that stands for any index, or -1 for a zero.
int64_t PaddedIndex(const GridSample& op, int64_t index, int64_t size) {
  if (index >= 0 && index < size) return index;
  if (op.padding == GridSample::Padding::kZeros) return -1;
  if (op.padding == GridSample::Padding::kEdge || size == 1) return index < 0 ? 0 : size - 1;
  const bool repeats_edge = op.units == GridSample::Units::kEdges;
  const int64_t period = repeats_edge ? 2 * size : 2 * size - 2;
  index -= FloorDiv(index, period) * period;
  return index < size ? index : period - index - (repeats_edge ? 1 : 0);
}

/// A coordinate in pixels, on an axis of that size.
float InPixels(GridSample::Units units, float position, int64_t size) {
  const auto pixels = static_cast<float>(size);
  if (units == GridSample::Units::kEdges) return ((position + 1) * pixels - 1) / 2;
  return units == GridSample::Units::kCentres ? (position + 1) / 2 * (pixels - 1) : position;
}

/// The four terms of a linear sample of an image [height, width, channels], if none is padding.
/// Most points are such, and need none of the general machinery.
std::optional<std::array<WeightedPixel, 4>> InnerTerms(const float* image, ShapeSpan shape, float x,
                                                       float y, float factor) {
  if (!(x >= 0 && y >= 0 && x < static_cast<float>(shape[1] - 1) &&
        y < static_cast<float>(shape[0] - 1))) {
    return std::nullopt;
  }
  const auto column = static_cast<int64_t>(x);
  const auto row = static_cast<int64_t>(y);
  const float right = x - static_cast<float>(column);
  const float lower = y - static_cast<float>(row);
  const float* above = image + (row * shape[1] + column) * shape[2];
  const float* below = above + shape[1] * shape[2];
  return {{{{above, factor * (1 - lower) * (1 - right)},
            {above + shape[2], factor * (1 - lower) * right},
            {below, factor * lower * (1 - right)},
            {below + shape[2], factor * lower * right}}}};
}

Taps GridTaps(const GridSample& op, float position, int64_t size, int64_t stride) {
  position = Bounded(position);
  Taps taps;
  const auto add = [&](int64_t index, float weight) {
    const int64_t pixel = PaddedIndex(op, index, size);
    if (pixel >= 0) taps.Add(pixel * stride, weight);
  };
  const int64_t below = Floor(position);
  const float fraction = position - static_cast<float>(below);
  if (op.mode == GridSample::Mode::kLinear) {
    add(below, 1 - fraction);
    add(below + 1, fraction);
  } else if (op.mode == GridSample::Mode::kNearest) {
    const bool up = fraction > 0.5F || (fraction == 0.5F && below % 2 != 0);
    add(up ? below + 1 : below, 1);
  } else {
    for (const int step : {-1, 0, 1, 2}) {
      add(below + step, CubicWeight(std::abs(static_cast<float>(step) - fraction), -0.75F));
    }
  }
  return taps;
}

/// Checks the operands that RoiAlign and RoiPool share, and returns the shape of the result.
Dims RoiShape(const Operands& in, std::array<int64_t, 2> size) {
  Require(std::ranges::min(size) >= 1 && std::ranges::max(size) <= kMaxAxisSize,
          "cannot pool to the size {}", Listed(size));
  const Dims image = ImageShape(in);
  const Value items = in[kRoiItems];
  Require(items.dtype() == DType::kInt64 && items.rank() == 1,
          "the regions' places in the batch must be an int64 vector, got {}", items.type());
  const Dim regions = in.Float(kRoiBoxes, 2).dim(0);
  in.RequireFloat(kRoiBoxes, {items.dim(0), 4}, "the regions");
  return {regions, size[0], size[1], image[3]};
}

/// Calls `visit(image, box, row, column, result)` for each bin of each region, on all threads.
void ForBins(const Call& call, const auto& visit) {
  const View x = call.inputs[kRoiImage];
  const View y = call.outputs[0];
  const std::span items(call.inputs[kRoiItems].as<int64_t>(), y.shape[0]);
  for (const int64_t item : items) {
    Require<InputError>(item >= 0 && item < x.shape[0], "a region is in image {}, but there are {}",
                        item, x.shape[0]);
  }
  call.workers.ForRanges(y.rows(), 200 * y.rows() + 2 * y.size(), 0, [&](Range bins, float*) {
    PerAxis index = Unravel(bins.begin, y.shape.first(3));
    for (int64_t i = bins.begin; i < bins.end; ++i, Advance(index, y.shape.first(3))) {
      visit(&x.at(items[index[0]], 0, 0, 0), &call.inputs[kRoiBoxes].at(index[0], 0), index[1],
            index[2], y.as() + i * y.columns());
    }
  });
}

/// One side of a region of RoiAlign.
struct AlignedSide {
  /// Far above what any region within a real feature map needs.
  static constexpr int64_t kMaxSamples = 1024;

  /// Axis 0 is the rows.
  AlignedSide(const RoiAlign& op, const float* box, int axis) {
    const float shift = op.half_pixel ? 0.5F : 0;
    start = box[1 - axis] * op.scale - shift;
    const float length = box[3 - axis] * op.scale - shift - start;
    bin = (op.half_pixel ? length : std::max(length, 1.0F)) / static_cast<float>(op.size[axis]);
    samples = op.samples > 0 ? op.samples : std::max<int64_t>(-Floor(-Bounded(bin)), 0);
  }

  /// A sample within a pixel of the image takes its edge, and one farther out is 0.
  Taps TapsOf(int64_t index, int64_t sample, int64_t size, int64_t stride) const {
    const float position = start + static_cast<float>(index) * bin +
                           (static_cast<float>(sample) + 0.5F) * bin / static_cast<float>(samples);
    Taps taps;
    if (!(position >= -1 && position <= static_cast<float>(size))) return taps;
    const Resize::Sample near = Resize::SampleNear(Resize::Mode::kLinear, position, size);
    taps.Add(near.first * stride, 1 - near.weight);
    taps.Add(near.second * stride, near.weight);
    return taps;
  }

  float start;
  float bin;
  int64_t samples;
};

/// The pixels that a bin of RoiPool covers along an axis, where 0 is the rows.
Range PooledPixels(const RoiPool& op, const float* box, int axis, int64_t index, int64_t size) {
  const auto edge = [&](float position) {
    return std::clamp<int64_t>(static_cast<int64_t>(Bounded(position)), 0, size);
  };
  const auto bins = static_cast<float>(op.size[axis]);
  const auto i = static_cast<float>(index);
  if (op.position_sensitive) {
    const float start = std::round(box[1 - axis]) * op.scale;
    const float bin = std::max((std::round(box[3 - axis]) + 1) * op.scale - start, 0.1F) / bins;
    return {edge(std::floor(i * bin + start)), edge(std::ceil((i + 1) * bin + start))};
  }
  const float start = std::round(box[1 - axis] * op.scale);
  const float bin = std::max(std::round(box[3 - axis] * op.scale) - start + 1, 1.0F) / bins;
  return {edge(std::floor(i * bin) + start), edge(std::ceil((i + 1) * bin) + start)};
}

}  // namespace

void Interpolate::Visit(Fields& field) {
  field("axis", axis);
  field("size", size);
  field("mode", mode);
  field("mapping", mapping);
  field("rounded_step", rounded_step);
  field("cubic_slope", cubic_slope);
  field("antialias", antialias);
  field("excludes_outside", excludes_outside);
  field("outside", outside);
}

TensorType Interpolate::Infer(const Operands& in) const {
  Dims shape = in.Float(kInput).shape();
  Require(axis >= 0 && axis < std::ssize(shape), "{} has no axis {}", in[kInput].type(), axis);
  if (in.Optional(kScale)) in.RequireFloat(kScale, {}, "the scale");
  if (in.Optional(kRegion)) in.RequireFloat(kRegion, {2}, "the region");
  in.sizes().RequireAtLeast(shape[axis], 1, "the size of an axis that is resized");
  shape[axis] = in.sizes().RequireAtLeast(size, 1, "the resized size");
  return {DType::kFloat32, std::move(shape)};
}

void Interpolate::Sample(const Call& call, Blend blend) const {
  const View x = call.inputs[kInput];
  const View y = call.outputs[0];
  const int64_t outer = Product(x.shape.first(axis));
  const int64_t inner = Product(x.shape.subspan(axis + 1));
  const int64_t inputs = x.shape[axis];
  const int64_t outputs = y.shape[axis];
  const Filter filter(*this, call);
  if (filter.ChangesNothing())
    return CopyStrided(x.data, RowMajorStrides(x.shape), y, &call.workers);
  // Enough lines to repay working out an output's weights, and few enough to stay in the cache.
  constexpr int64_t kLines = 16;
  const auto resample = [&](Range tasks, float* weights) {
    Blender blender(blend, inner);
    for (int64_t task = tasks.begin; task < tasks.end; ++task) {
      const int64_t output = task % outputs;
      const int64_t first = task / outputs * kLines;
      const Range read = filter.WeightsFor(output, weights);
      for (int64_t line = first; line < std::min(first + kLines, outer); ++line) {
        float* to = y.as() + (line * outputs + output) * inner;
        if (read.size() == 0) {
          std::fill_n(to, inner, outside);
          continue;
        }
        blender.Start(to);
        for (int64_t i = read.begin; i < read.end; ++i) {
          blender.Add(x.as() + (line * inputs + i) * inner, weights[i - read.begin]);
        }
        blender.Finish();
      }
    }
  };
  call.workers.ForRanges(CeilDiv(outer, kLines) * outputs, outer * outputs * (30 + inner / 2),
                         inputs, resample);
}

void Interpolate::Reference(const Call& call) const { Sample(call, BlendInDouble); }

void GridSample::Visit(Fields& field) {
  field("mode", mode);
  field("padding", padding);
  field("units", units);
}

TensorType GridSample::Infer(const Operands& in) const {
  const Value x = in.Float(0);
  const Value points = in.Float(1);
  Require((x.rank() == 4 || x.rank() == 5) && points.rank() >= 2, "cannot sample {} at points {}",
          x.type(), points.type());
  for (int64_t axis = 1; axis < x.rank() - 1; ++axis) {
    in.sizes().RequireAtLeast(x.dim(axis), 1, "the size of an axis that is sampled");
  }
  in.sizes().RequireEqual(points.dim(-1), x.rank() - 2, "the number of a point's coordinates");
  Dims shape(points.shape().begin(), points.shape().end() - 1);
  shape[0] = in.sizes().RequireEqual(points.dim(0), x.dim(0), "the batch size of the points");
  if (in.Optional(2)) in.RequireFloat(2, shape, "the points' factors");
  shape.push_back(x.dim(-1));
  return {DType::kFloat32, std::move(shape)};
}

void GridSample::Sample(const Call& call, Blend blend) const {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  const float* factors = call.Optional(2).as();
  const size_t axes = x.rank() - 2;
  const PerAxis strides = RowMajorStrides(x.shape);
  const int64_t channels = y.columns();
  const int64_t per_item = y.rows() / y.shape[0];
  call.workers.ForRanges(y.rows(), y.rows() * (40 + channels / 2), 0, [&](Range points, float*) {
    Blender blender(blend, channels);
    Taps flat;
    flat.Add(0, 1);
    for (int64_t i = points.begin; i < points.end; ++i) {
      const auto position = [&](size_t coordinate) {
        return InPixels(units, call.inputs[1].as()[i * axes + coordinate],
                        x.shape[axes - coordinate]);
      };
      const float* image = x.as() + i / per_item * strides[0];
      const float factor = factors != nullptr ? factors[i] : 1;
      if (axes == 2 && mode == Mode::kLinear) {
        if (const auto terms =
                InnerTerms(image, x.shape.subspan(1), position(0), position(1), factor)) {
          blend(*terms, channels, y.as() + i * channels);
          continue;
        }
      }
      const auto along = [&](size_t coordinate) {
        return GridTaps(*this, position(coordinate), x.shape[axes - coordinate],
                        strides[axes - coordinate]);
      };
      const Taps columns = along(0);
      const Taps rows = along(1);
      blender.Start(y.as() + i * channels);
      for (const Taps::Tap& plane : axes == 3 ? along(2) : flat) {
        for (const Taps::Tap& row : rows) {
          for (const Taps::Tap& column : columns) {
            blender.Add(image + plane.offset + row.offset + column.offset,
                        factor * plane.weight * row.weight * column.weight);
          }
        }
      }
      blender.Finish();
    }
  });
}

void GridSample::Reference(const Call& call) const { Sample(call, BlendInDouble); }

void RoiAlign::Visit(Fields& field) {
  field("size", size);
  field("scale", scale);
  field("samples", samples);
  field("half_pixel", half_pixel);
  field("largest_term", largest_term);
}

TensorType RoiAlign::Infer(const Operands& in) const {
  Require(samples >= 0 && samples <= AlignedSide::kMaxSamples,
          "a bin cannot have {} samples on a side", samples);
  return {DType::kFloat32, RoiShape(in, size)};
}

void RoiAlign::Sample(const Call& call, Blend blend) const {
  const ShapeSpan shape = call.inputs[kRoiImage].shape;
  const int64_t channels = shape[3];
  for (int64_t region = 0; region < call.outputs[0].shape[0]; ++region) {
    const float* box = &call.inputs[kRoiBoxes].at(region, 0);
    Require<InputError>(std::max(AlignedSide(*this, box, 0).samples,
                                 AlignedSide(*this, box, 1).samples) <= AlignedSide::kMaxSamples,
                        "the region ({}, {}, {}, {}) is too large to sample", box[0], box[1],
                        box[2], box[3]);
  }
  ForBins(call, [&](const float* image, const float* box, int64_t row, int64_t column, float* bin) {
    const AlignedSide y(*this, box, 0);
    const AlignedSide x(*this, box, 1);
    const int64_t count = y.samples * x.samples;
    const auto for_terms = [&](const auto& use) {
      for (int64_t i = 0; i < y.samples; ++i) {
        const Taps rows = y.TapsOf(row, i, shape[1], shape[2] * channels);
        for (int64_t j = 0; j < x.samples; ++j) {
          for (const Taps::Tap& across : x.TapsOf(column, j, shape[2], channels)) {
            for (const Taps::Tap& down : rows) {
              use(image + down.offset + across.offset, down.weight * across.weight);
            }
          }
        }
      }
    };
    if (!largest_term) {
      const float share = 1 / static_cast<float>(std::max<int64_t>(count, 1));
      Blender blender(blend, channels);
      blender.Start(bin);
      for_terms([&](const float* pixel, float weight) { blender.Add(pixel, weight * share); });
      return blender.Finish();
    }
    int64_t terms = 0;
    for_terms([&](const float*, float) { ++terms; });
    std::fill_n(bin, channels, count > 0 && terms == 4 * count ? -INFINITY : 0.0F);
    for_terms([&](const float* pixel, float weight) {
      for (int64_t i = 0; i < channels; ++i) bin[i] = std::max(bin[i], weight * pixel[i]);
    });
  });
}

void RoiAlign::Reference(const Call& call) const { Sample(call, BlendInDouble); }

void RoiPool::Visit(Fields& field) {
  field("size", size);
  field("scale", scale);
  field("position_sensitive", position_sensitive);
}

TensorType RoiPool::Infer(const Operands& in) const {
  Dims shape = RoiShape(in, size);
  if (position_sensitive) {
    const Dim outputs = FloorDiv(shape[3], size[0] * size[1]);
    in.sizes().RequireEqual(shape[3], outputs * (size[0] * size[1]),
                            "the number of channels, as a multiple of the bins,");
    shape[3] = outputs;
  }
  return {DType::kFloat32, std::move(shape)};
}

void RoiPool::Reference(const Call& call) const {
  const ShapeSpan shape = call.inputs[kRoiImage].shape;
  const int64_t channels = call.outputs[0].columns();
  ForBins(call, [&](const float* image, const float* box, int64_t row, int64_t column, float* bin) {
    const Range rows = PooledPixels(*this, box, 0, row, shape[1]);
    const Range columns = PooledPixels(*this, box, 1, column, shape[2]);
    const bool is_empty = rows.size() <= 0 || columns.size() <= 0;
    std::fill_n(bin, channels,
                is_empty || position_sensitive ? 0 : std::numeric_limits<float>::lowest());
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      for (int64_t j = columns.begin; j < columns.end; ++j) {
        const float* pixel = image + (i * shape[2] + j) * shape[3];
        for (int64_t k = 0; k < channels; ++k) {
          bin[k] = position_sensitive
                       ? bin[k] + pixel[(k * size[0] + row) * size[1] + column] /
                                      static_cast<float>(rows.size() * columns.size())
                       : std::max(bin[k], pixel[k]);
        }
      }
    }
  });
}

}  // namespace proa::core
