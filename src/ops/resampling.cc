#include "ops/resampling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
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

}  // namespace

Dims ImageShape(const Operands& in) {
  Dims shape = in.Float(0, 4).shape();
  shape[1] = in.sizes().RequireAtLeast(shape[1], 1, "the input's height");
  shape[2] = in.sizes().RequireAtLeast(shape[2], 1, "the input's width");
  return shape;
}

void Pool::Visit(Fields& field) {
  field("kind", kind);
  field("window", window);
  field("rounding", rounding);
  field("divisor", divisor);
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

TensorType AdaptivePool::Infer(const Operands& in) const {
  const Dims shape = ImageShape(in);
  const auto checked = [&](const Dim& outputs) {
    in.sizes().RequireAtLeast(kMaxAxisSize, outputs, "the limit on the pooled size");
    return in.sizes().RequireAtLeast(outputs, 1, "the pooled size");
  };
  return {DType::kFloat32, {shape[0], checked(size[0]), checked(size[1]), shape[3]}};
}

void AdaptivePool::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  ComputeImage(y, [&](int64_t n, int64_t row, int64_t column, int64_t channel) {
    const Range rows = Cell(row, y.shape[1], x.shape[1]);
    const Range columns = Cell(column, y.shape[2], x.shape[2]);
    Pooled pooled(kind);
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      for (int64_t j = columns.begin; j < columns.end; ++j) pooled.Add(x.at(n, i, j, channel));
    }
    return pooled.Result(rows.size() * columns.size());
  });
}

void PoolIndices::Visit(Fields& field) {
  field("size", size);
  field("windows", windows);
  field("column_major", column_major);
}

TensorType PoolIndices::Infer(const Operands& in) const {
  Dims shape = in.Float(0).shape();
  Require(shape.size() == size.size() + 2 &&
              (windows.axes.empty() || windows.axes.size() == size.size()),
          "cannot pool {} to the size {} with {} windows", in[0].type(), Listed(size),
          windows.axes.size());
  windows.Validate();
  for (size_t i = 0; i < size.size(); ++i) {
    in.sizes().RequireAtLeast(shape[i + 1], 1, "the size of an axis that is pooled");
    shape[i + 1] = in.sizes().RequireAtLeast(size[i], 1, "the pooled size");
  }
  return {DType::kInt64, std::move(shape)};
}

void PoolIndices::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  const size_t axes = size.size();
  const int64_t channels = y.columns();
  const ShapeSpan image = x.shape.subspan(1, axes);
  const PerAxis strides = RowMajorStrides(image);
  PerAxis position_strides = strides;
  for (size_t i = 0; column_major && i < axes; ++i) position_strides[i] = Product(image.first(i));

  const auto locate = [&](const PerAxis& output, float* best, int64_t* positions) {
    PerAxis first = {};
    PerAxis step = {};
    PerAxis count = {};
    for (size_t i = 0; i < axes; ++i) {
      if (windows.axes.empty()) {
        const Range cell = AdaptivePool::Cell(output[i + 1], y.shape[i + 1], image[i]);
        std::tie(first[i], step[i], count[i]) = std::tuple(cell.begin, 1, cell.size());
      } else {
        const WindowAxis axis = windows.Along(i).Resolved(image[i], 1).y;
        const Range taps = axis.TapsWithin(output[i + 1], {0, image[i]});
        std::tie(first[i], step[i], count[i]) =
            std::tuple(axis.Source(output[i + 1], taps.begin), axis.dilation, taps.size());
      }
    }
    std::fill_n(positions, channels, -1);
    const ShapeSpan taps(count.data(), axes);
    for (PerAxis tap = {}; Product(taps) > 0;) {
      PerAxis source = {};
      for (size_t i = 0; i < axes; ++i) source[i] = first[i] + tap[i] * step[i];
      const float* pixel =
          x.as() + (output[0] * Product(image) + Offset(source, strides)) * channels;
      const int64_t position = Offset(source, position_strides);
      for (int64_t k = 0; k < channels; ++k) {
        if (positions[k] >= 0 && !(pixel[k] > best[k])) continue;
        best[k] = pixel[k];
        positions[k] = position;
      }
      if (!Advance(tap, taps)) break;
    }
  };
  call.workers.ForRanges(y.rows(), 4 * x.size(), channels, [&](Range pixels, float* best) {
    for (int64_t i = pixels.begin; i < pixels.end; ++i) {
      locate(Unravel(i, y.shape.first(axes + 1)), best, y.as<int64_t>() + i * channels);
    }
  });
}

void Fold::Visit(Fields& field) {
  field("window", window);
  field("size", size);
}

TensorType Fold::Infer(const Operands& in) const {
  Window{window}.Validate();
  const Value x = in.Float(0, 4);
  return {DType::kFloat32,
          {x.dim(0), in.sizes().RequireAtLeast(size, 0, "the folded size"), x.dim(3)}};
}

void Fold::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  const int64_t inner = y.columns();
  call.workers.ForRanges(y.rows(), 2 * x.size(), 0, [&](Range rows, float*) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      float* sum = y.as() + row * inner;
      std::fill_n(sum, inner, 0.0F);
      for (int64_t tap = 0; tap < x.shape[1]; ++tap) {
        const int64_t i = window.OutputAt(row % y.shape[1], tap);
        if (i < 0 || i >= x.shape[2]) continue;
        const float* term = &x.at(row / y.shape[1], tap, i, 0);
        for (int64_t k = 0; k < inner; ++k) sum[k] += term[k];
      }
    }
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
  return SampleNear(
      mode, Position(mapping, rounded_step, scale.at(axis), output, to.at(axis), from.at(axis)),
      from.at(axis));
}

TensorType Resize::Infer(const Operands& in) const {
  Require(mode != Mode::kCubic, "the cubic mode needs Interpolate");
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
