#include "ops/compose_resampling.h"

#include <algorithm>

#include <cmath>
#include <utility>
#include "ops/compose_indexing.h"
#include "ops/compose_math.h"
#include "ops/compose_pixels.h"

namespace proa::core::compose {
namespace {

constexpr DType kFloat = DType::kFloat32;

Value AsFloat(GraphBuilder& b, const Dim& size) {
  return CastTo(b, b.FromSizes({size}, DType::kInt64, Shape{}), kFloat);
}

/// Applies a function of an image to one spatial axis, as the rows of one column.
Value OnRows(GraphBuilder& b, Value x, int64_t axis, FunctionRef<Value(Value)> function) {
  const std::span<const Dim> all = x.shape();
  const Value y = function(
      Reshaped(b, x, {Product(all.first(axis)), all[axis], 1, Product(all.subspan(axis + 1))}));
  Dims shape = x.shape();
  shape[axis] = y.dim(1);
  return Reshaped(b, y, std::move(shape));
}

void RequireSpatialAxes(Value x, size_t count) {
  Require(count > 0 && x.shape().size() == count + 2, "{} does not have {} spatial axes", x.type(),
          count);
}

bool Keeps(const ResizedAxis& axis, const Dim& size) {
  return axis.size == size && !axis.region && (!axis.scale || axis.scale.scalar() == 1);
}

/// Whether Resize can do it all. Its kernel takes both axes in one pass, and joins pipelines.
bool IsPlainResize(Value x, const std::vector<ResizedAxis>& axes, const Interpolate& filter) {
  const auto is_plain = [](const ResizedAxis& axis) {
    return !axis.region && (!axis.scale || axis.scale.scalar());
  };
  return (x.rank() == 3 || x.rank() == 4) && x.dtype() == kFloat &&
         filter.mode != Resize::Mode::kCubic && !filter.antialias &&
         Keeps(axes.front(), x.dim(0)) && Keeps(axes.back(), x.dim(-1)) &&
         std::ranges::all_of(axes, is_plain);
}

Value PlainlyResized(GraphBuilder& b, Value x, const std::vector<ResizedAxis>& axes,
                     const Interpolate& filter) {
  const auto scale = [](const ResizedAxis& axis) {
    return axis.scale ? static_cast<float>(*axis.scale.scalar()) : 0;
  };
  const ResizedAxis rows = x.rank() == 4 ? axes[1] : ResizedAxis{1};
  const ResizedAxis& columns = axes[x.rank() - 2];
  const Resize resize = {{rows.size, columns.size},
                         {scale(rows), scale(columns)},
                         filter.mode,
                         filter.mapping,
                         filter.rounded_step};
  return OnImages(b, x, [&](Value image) { return b.Apply(resize, {image}); });
}

/// Makes the scales 1 in a run in which no size changes.
void IdleIfSizesStay(GraphBuilder& b, Value x, std::vector<ResizedAxis>& axes) {
  Dim change = 0;
  for (int64_t i = 0; i < x.rank(); ++i) {
    if (axes[i].region) return;
    change = change + Max(axes[i].size - x.dim(i), x.dim(i) - axes[i].size);
  }
  const Value stay = Compared(b, Compare::Fn::kEqual, AsFloat(b, change), 0);
  for (ResizedAxis& axis : axes) {
    if (axis.scale && axis.scale.scalar() != 1)
      axis.scale = Select(b, stay, b.Scalar(1), axis.scale);
  }
}

Value Interpolated(GraphBuilder& b, Value x, const ResizedAxis& axis, Interpolate filter) {
  if (IsFloat(x.dtype()) && x.dtype() != DType::kFloat64) {
    return b.Apply(filter, {x, axis.scale, axis.region});
  }
  const bool is_nearest =
      filter.mode != Resize::Mode::kLinear && filter.mode != Resize::Mode::kCubic;
  Require<UnsupportedError>(is_nearest && !axis.region,
                            "{} can be resized only to the nearest pixels, and as a whole",
                            x.dtype());
  const int64_t along = std::exchange(filter.axis, 0);
  const Value sources = b.Apply(filter, {Arange(b, x.dim(along), kFloat), axis.scale});
  return Take(b, x, CastTo(b, sources, DType::kInt64), along);
}

}  // namespace

Value Pooled(GraphBuilder& b, Value x, Pool pool, const Windows& windows) {
  RequireSpatialAxes(x, windows.axes.size());
  if (pool.kind == PoolKind::kMax && SizeOf(x.dtype()) == 1) {
    return CastTo(b, Pooled(b, CastTo(b, x, kFloat), pool, windows), x.dtype());
  }
  // A window's count of taps is a product over its axes, so means can be taken in turn too.
  const auto apply = [&](Value image) { return b.Apply(pool, {image}); };
  pool.window = windows.Plane();
  x = OnImages(b, x, apply);
  for (int64_t axis = 1; axis < x.rank() - 3; ++axis) {
    pool.window = windows.Along(axis - 1);
    if (pool.window.y != WindowAxis{}) x = OnRows(b, x, axis, apply);
  }
  return x;
}

Value NormPooled(GraphBuilder& b, Value x, Pool pool, const Windows& windows, float p) {
  pool.kind = PoolKind::kAverage;
  pool.divisor = Pool::Divisor::kNone;
  return Power(b, Pooled(b, Power(b, x, b.Scalar(p)), pool, windows), b.Scalar(1 / p));
}

Value PooledAdaptively(GraphBuilder& b, Value x, PoolKind kind, const Dims& sizes) {
  RequireSpatialAxes(x, sizes.size());
  if (std::ranges::all_of(sizes, [](const Dim& size) { return size == 1; })) {
    std::vector<int64_t> axes;
    for (int64_t axis = 1; axis < x.rank() - 1; ++axis) axes.push_back(axis);
    const Reduce::Fn fn = kind == PoolKind::kMax ? Reduce::Fn::kMax : Reduce::Fn::kMean;
    return Reduced(b, x, fn, axes, /*keep_axes=*/true);
  }
  AdaptivePool pool = {kind, {sizes.size() > 1 ? sizes[sizes.size() - 2] : 1, sizes.back()}};
  const auto apply = [&](Value image) { return b.Apply(pool, {image}); };
  x = OnImages(b, x, apply);
  for (int64_t axis = 1; axis < x.rank() - 3; ++axis) {
    pool.size = {sizes[axis - 1], 1};
    x = OnRows(b, x, axis, apply);
  }
  return x;
}

Value Resized(GraphBuilder& b, Value x, std::vector<ResizedAxis> axes, Interpolate filter) {
  for (const ResizedAxis& axis : axes) {
    const double scale = axis.scale ? axis.scale.scalar().value_or(1) : 1;
    Require(scale > 0 && std::isfinite(scale), "cannot resize by {}", scale);
  }
  if (SizeOf(x.dtype()) == 1) {
    return CastTo(b, Resized(b, CastTo(b, x, kFloat), std::move(axes), filter), x.dtype());
  }
  if (IsPlainResize(x, axes, filter)) return PlainlyResized(b, x, axes, filter);
  IdleIfSizesStay(b, x, axes);
  // The last axis has the shortest runs, so it goes first, while an enlargement is still small.
  for (filter.axis = x.rank(); filter.axis-- > 0;) {
    const ResizedAxis& axis = axes[filter.axis];
    filter.size = axis.size;
    if (!Keeps(axis, x.dim(filter.axis))) x = Interpolated(b, x, axis, filter);
  }
  return x;
}

Dim ScaledBy(GraphBuilder& b, const Dim& size, Value scale) {
  if (const std::optional<double> known = scale.scalar()) {
    return *known == 1 ? size : Scaled(size, static_cast<float>(*known));
  }
  return b.ToSizes(CastTo(b, Mul(b, AsFloat(b, size), scale), DType::kInt64))[0];
}

Value AffineGrid(GraphBuilder& b, Value transforms, const Dims& sizes, GridSample::Units units) {
  const int64_t axes = std::ssize(sizes);
  Require(transforms.rank() == 3 && transforms.dim(1).lower() <= axes &&
              transforms.dim(1).upper() >= axes,
          "the transforms {} do not fit a grid of size {}", transforms.type(), Listed(sizes));
  const DType dtype = transforms.dtype();
  const Values columns = Split(b, transforms, 2, Dims(axes + 1, 1));
  const auto column = [&](int64_t index) {
    Dims shape(axes + 2, 1);
    shape.front() = transforms.dim(0);
    shape.back() = axes;
    return Reshaped(b, columns[index], std::move(shape));
  };
  const bool centres = units == GridSample::Units::kCentres;
  Value points = column(axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Dim size = b.sizes().RequireAtLeast(sizes[axis], 1, "the grid's size");
    const Value span = CastTo(b, AsFloat(b, centres ? Max(size - 1, 1) : size), dtype);
    const Value index = Add(b, Arange(b, size, dtype), b.Scalar(centres ? 0 : 0.5, dtype));
    const Value position = Sub(b, Div(b, Add(b, index, index), span), b.Scalar(1, dtype));
    points = Add(b, points,
                 Mul(b, AlignToAxis(b, position, axis + 1, axes + 2), column(axes - 1 - axis)));
  }
  return points;
}

}  // namespace proa::core::compose
