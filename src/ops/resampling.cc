#include "ops/resampling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include "graph/enum_fields.h"

namespace proa::core {
namespace {

/// Stores every output, given a function of (batch item, row, column, channel).
void ComputeImage(const View& y, const auto& element) {
  PerAxis index = {};
  for (int64_t i = 0; i < y.size(); ++i, Advance(index, y.shape)) {
    y.as()[i] = static_cast<float>(element(index[0], index[1], index[2], index[3]));
  }
}

/// The running maximum or sum of a pool.
struct Pooled {
  explicit Pooled(PoolKind pool_kind)
      : kind(pool_kind), value(kind == PoolKind::kMax ? std::numeric_limits<float>::lowest() : 0) {}

  void Add(double x) { value = kind == PoolKind::kMax ? std::max(value, x) : value + x; }
  double Result(int64_t count) const {
    return kind == PoolKind::kMax ? value : value / static_cast<double>(count);
  }

  PoolKind kind;
  double value;
};

/// The shape of an image, which must not be empty in height or width.
Dims ImageShape(const Operands& in) {
  Dims shape = in.Float(0, 4).shape();
  shape[1] = in.sizes().RequireAtLeast(shape[1], 1, "the input's height");
  shape[2] = in.sizes().RequireAtLeast(shape[2], 1, "the input's width");
  return shape;
}

}  // namespace

void Pool::Visit(Fields& field) {
  field("kind", kind);
  field("window", window);
  field("rounding", rounding);
  field("divisor", divisor);
}

int64_t Pool::CountedTaps(const WindowAxis& axis, int64_t output, int64_t input_size) const {
  const int64_t after = divisor == Divisor::kPadded ? axis.pad_after : axis.pad_before;
  const Range counted = divisor == Divisor::kInside ? Range{0, input_size}
                                                    : Range{-axis.pad_before, input_size + after};
  return axis.TapsWithin(output, counted).size();
}

TensorType Pool::Infer(const Operands& in) const {
  window.Validate();
  Dims shape = ImageShape(in);
  const auto positions = [&](const WindowAxis& axis, const Dim& input, std::string_view subject) {
    const Dim travel = window.Travel(axis, input);
    in.sizes().RequireAtLeast(input, input - travel - (axis.stride - 1), subject);
    if (rounding == Rounding::kFloor || window.padding != Window::Padding::kExplicit) {
      return Max(FloorDiv(travel, axis.stride) + 1, 1);
    }
    Dim all = (CeilDiv(travel, axis.stride) + 1).Within(1);
    const bool may_start_outside = axis.pad_after + axis.stride > axis.extent();
    if (rounding == Rounding::kCeil || !may_start_outside) return all;
    return IfPositive(input + axis.pad_before - (all - 1) * axis.stride, all, all - 1).Within(1);
  };
  shape[1] = positions(window.y, shape[1], "the input's height");
  shape[2] = positions(window.x, shape[2], "the input's width");
  return {DType::kFloat32, std::move(shape)};
}

void Pool::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const Window padded = window.Resolved(x.shape[1], x.shape[2]);
  ComputeImage(call.outputs[0], [&](int64_t n, int64_t row, int64_t column, int64_t channel) {
    const Range rows = padded.y.TapsWithin(row, {0, x.shape[1]});
    const Range columns = padded.x.TapsWithin(column, {0, x.shape[2]});
    Pooled pooled(kind);
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      for (int64_t j = columns.begin; j < columns.end; ++j) {
        pooled.Add(x.at(n, padded.y.Source(row, i), padded.x.Source(column, j), channel));
      }
    }
    return pooled.Result(CountedTaps(padded.y, row, x.shape[1]) *
                         CountedTaps(padded.x, column, x.shape[2]));
  });
}

std::string Pool::Details() const {
  return Format("{} {}", kind == PoolKind::kMax ? "max" : "average", ToString(window));
}

void AdaptivePool::Visit(Fields& field) {
  field("kind", kind);
  field("size", size);
}

Range AdaptivePool::Cell(int64_t output, int64_t output_size, int64_t input_size) {
  return {output * input_size / output_size, CeilDiv((output + 1) * input_size, output_size)};
}

TensorType AdaptivePool::Infer(const Operands& in) const {
  Require(std::ranges::min(size) >= 1 && std::ranges::max(size) <= kMaxAxisSize,
          "cannot pool to the size {}", Listed(size));
  const Dims shape = ImageShape(in);
  return {DType::kFloat32, {shape[0], size[0], size[1], shape[3]}};
}

void AdaptivePool::Reference(const Call& call) const {
  const View x = call.inputs[0];
  ComputeImage(call.outputs[0], [&](int64_t n, int64_t row, int64_t column, int64_t channel) {
    const Range rows = Cell(row, size[0], x.shape[1]);
    const Range columns = Cell(column, size[1], x.shape[2]);
    Pooled pooled(kind);
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      for (int64_t j = columns.begin; j < columns.end; ++j) pooled.Add(x.at(n, i, j, channel));
    }
    return pooled.Result(rows.size() * columns.size());
  });
}

void Resize::Visit(Fields& field) {
  field("size", size);
  field("scale", scale);
  field("mode", mode);
  field("mapping", mapping);
  field("rounded_step", rounded_step);
}

Resize::Sample Resize::SampleAt(size_t axis, int64_t output, Extent to, Extent from) const {
  if (to == from) return {output, output, 0};
  const int64_t output_size = to.at(axis);
  const int64_t input_size = from.at(axis);
  // All in float, as the models' own runtimes do it, so that a position near the boundary between
  // two pixels falls on the same side.
  const auto i = static_cast<float>(output);
  const auto outputs = static_cast<float>(output_size);
  const auto inputs = static_cast<float>(input_size);
  const float given = scale.at(axis);
  const auto unscale = [&](float position) {
    if (rounded_step) return position * (given > 0 ? 1 / given : inputs / outputs);
    return position / (given > 0 ? given : outputs / inputs);
  };
  float position = 0;
  if (mapping == Mapping::kAsymmetric) {
    position = unscale(i);
  } else if (mapping == Mapping::kAlignCorners && output_size > 1) {
    position = rounded_step ? i * ((inputs - 1) / (outputs - 1)) : i * (inputs - 1) / (outputs - 1);
  } else if (mapping == Mapping::kHalfPixel || output_size > 1) {
    position = unscale(i + 0.5F) - 0.5F;
  }
  position = std::clamp(position, 0.0F, inputs - 1);

  const int64_t below = std::min(static_cast<int64_t>(position), input_size - 1);
  const int64_t above = std::min(below + 1, input_size - 1);
  const float fraction = position - static_cast<float>(below);
  if (mode == Mode::kLinear) return {below, above, fraction};
  const bool up = (mode == Mode::kCeil && fraction > 0) ||
                  (mode == Mode::kRoundHalfDown && fraction > 0.5F) ||
                  (mode == Mode::kRoundHalfUp && fraction >= 0.5F);
  return {up ? above : below, up ? above : below, 0};
}

TensorType Resize::Infer(const Operands& in) const {
  for (const float factor : scale) {
    Require(factor == 0 || (factor > 0 && std::isnormal(factor)), "cannot resize by {}", factor);
  }
  const Dims shape = ImageShape(in);
  return {DType::kFloat32,
          {shape[0], in.sizes().RequireAtLeast(size[0], 1, "the resized height"),
           in.sizes().RequireAtLeast(size[1], 1, "the resized width"), shape[3]}};
}

void Resize::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  ComputeImage(y, [&](int64_t n, int64_t row, int64_t column, int64_t channel) -> double {
    const Sample down = SampleAt(0, row, {y.shape[1], y.shape[2]}, {x.shape[1], x.shape[2]});
    const Sample across = SampleAt(1, column, {y.shape[1], y.shape[2]}, {x.shape[1], x.shape[2]});
    if (mode != Mode::kLinear) return x.at(n, down.first, across.first, channel);
    const auto along_row = [&](int64_t source) {
      return (1.0 - across.weight) * x.at(n, source, across.first, channel) +
             double{across.weight} * x.at(n, source, across.second, channel);
    };
    return (1.0 - down.weight) * along_row(down.first) + down.weight * along_row(down.second);
  });
}

std::string Resize::Details() const { return mode == Mode::kLinear ? "linear" : "nearest"; }

}  // namespace proa::core
