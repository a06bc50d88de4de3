#include "ops/compose_indexing.h"

#include <algorithm>
#include <cmath>

#include "ops/compose_math.h"
#include "ops/ordering.h"

namespace proa::core::compose {
namespace {

Value AsIndices(GraphBuilder& b, Value indices) {
  Require(IsInteger(indices.dtype()), "indices must be integers, but are {}", indices.type());
  return indices.dtype() == DType::kInt32 ? indices : CastTo(b, indices, DType::kInt64);
}

/// An int64 of rank 0.
Value SizeAsTensor(GraphBuilder& b, const Dim& size) {
  return b.FromSizes({size}, DType::kInt64, Shape{});
}

/// The int64 that a scalar equals, if it is known to be whole. Exporters cast sizes to floats.
Value AsWhole(GraphBuilder& b, Value x) {
  if (ProducedBy<Cast>(x) != nullptr && KnownSizes(OperandOf(x))) x = OperandOf(x);
  const std::optional<double> number = x.scalar();
  const bool is_whole =
      number && std::trunc(*number) == *number && std::abs(*number) < kMaxAxisSize;
  return !IsFloat(x.dtype()) || is_whole ? CastTo(b, Reshaped(b, x, {}), DType::kInt64) : Value();
}

Dim CountOfRange(GraphBuilder& b, Value start, Value end, Value step) {
  const Values whole = {AsWhole(b, start), AsWhole(b, end), AsWhole(b, step)};
  if (std::ranges::count(whole, Value()) > 0) {
    const auto wide = [&](Value x) { return CastTo(b, x, DType::kFloat64); };
    const Value steps = Div(b, wide(Sub(b, end, start)), wide(step));
    return b.ToSizes(CastTo(b, Mapped(b, Unary::Fn::kCeil, steps), DType::kInt64)).at(0);
  }
  const Dim distance = b.ToSizes(Sub(b, whole[1], whole[0]))[0];
  const Dim stride = b.ToSizes(whole[2])[0];
  return CeilDiv(
      IfPositive(stride, distance, 0 - distance),
      b.sizes().RequireAtLeast(Max(stride, 0 - stride), 1, "the length of a range's step"));
}

Value Extreme(GraphBuilder& b, Value x, ArgExtreme op, bool keep_axis) {
  op.axis = NormalizeAxis(op.axis, x.rank());
  const Value positions = b.Apply(op, {x});
  return keep_axis ? positions : Squeeze(b, positions, {op.axis});
}

}  // namespace

Value Arange(GraphBuilder& b, const Dim& count, DType dtype) {
  return CastTo(b, b.Apply(Iota{count}, {}), dtype);
}

Value Arange(GraphBuilder& b, Value start, Value end, Value step) {
  const Dim count = Max(CountOfRange(b, start, end, step), 0);
  const auto scalar = [&](Value x) { return Reshaped(b, b.Widened(x), {}); };
  Value y = Arange(b, count, scalar(start).dtype());
  if (step.scalar() != 1) y = Mul(b, y, scalar(step));
  if (start.scalar() != 0) y = Add(b, y, scalar(start));
  return b.Narrowed(y, start.dtype());
}

Value OneHot(GraphBuilder& b, Value indices, const Dim& depth, int64_t axis) {
  const Value x = Unsqueeze(b, AsIndices(b, indices), {axis});
  return Compared(b, Compare::Fn::kEqual, x,
                  AlignToAxis(b, Arange(b, depth, x.dtype()), axis, x.rank()));
}

Value DiagonalOffsets(GraphBuilder& b, const Dim& rows, const Dim& columns) {
  return Sub(b, Arange(b, columns), Unsqueeze(b, Arange(b, rows), {1}));
}

Value Triangle(GraphBuilder& b, Value x, bool upper, const Dim& diagonal) {
  const Value kept = Compared(b, upper ? Compare::Fn::kGreaterOrEqual : Compare::Fn::kLessOrEqual,
                              DiagonalOffsets(b, x.dim(-2), x.dim(-1)), SizeAsTensor(b, diagonal));
  return Select(b, kept, x, b.Scalar(0, x.dtype()));
}

Value Diagonal(GraphBuilder& b, Value x, int64_t first_axis, int64_t second_axis) {
  const auto [low, high] =
      std::minmax({NormalizeAxis(first_axis, x.rank()), NormalizeAxis(second_axis, x.rank())});
  Require(low != high, "a diagonal needs two different axes");
  const Value matrices = MoveAxis(b, MoveAxis(b, x, high, -1), low, -2);
  const Value positions =
      Mul(b, Arange(b, Min(x.dim(low), x.dim(high))), SizeAsTensor(b, x.dim(high) + 1));
  return Take(b, Flatten(b, matrices, -2, -1), positions, -1);
}

Value Tiled(GraphBuilder& b, Value x, const Dims& repeats) {
  Require(std::ssize(repeats) == x.rank(), "cannot repeat {} {} times", x.type(), Listed(repeats));
  // Axes of size 1 are stretched in one pass. Each other takes a pass, since it needs a new axis.
  Dims stretched(x.rank(), 1);
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    if (x.dim(axis) == 1) {
      stretched[axis] = repeats[axis];
    } else if (repeats[axis] != 1) {
      Dims copies(x.rank() + 1, 1);
      copies[axis] = repeats[axis];
      x = Flatten(b, b.Apply(Expand{copies}, {Unsqueeze(b, x, {axis})}), axis, axis + 1);
    }
  }
  return stretched == Dims(x.rank(), 1) ? x : b.Apply(Expand{stretched}, {x});
}

Value Flipped(GraphBuilder& b, Value x, int64_t axis) {
  return Sliced(b, x, axis, kMaxAxisSize, -kMaxAxisSize, -1);
}

Value Padded(GraphBuilder& b, Value x, Pad::Mode mode, const Dims& before, const Dims& after,
             Value value) {
  Require(std::ssize(before) == x.rank() && std::ssize(after) == x.rank(),
          "cannot pad {} by {} and {}", x.type(), Listed(before), Listed(after));
  const auto grown = [&](Value y) {
    const auto positive = [](Dims amounts) {
      for (Dim& amount : amounts) amount = Max(amount, 0);
      return amounts;
    };
    const Pad pad = {mode, positive(before), positive(after)};
    if (pad.before == Dims(y.rank(), 0) && pad.after == pad.before) return y;
    if (!value || mode != Pad::Mode::kConstant || value.scalar() == 0) return b.Apply(pad, {y});
    return b.Apply(pad, {y, CastTo(b, Reshaped(b, value, {}), y.dtype())});
  };
  const auto cut = [&](Value y) {
    Slice slice;
    Dims shape;
    for (int64_t axis = 0; axis < y.rank(); ++axis) {
      const Dim start = Max(0 - before[axis], 0);
      shape.push_back(y.dim(axis) - start - Max(0 - after[axis], 0));
      slice.axes.push_back({start, shape.back()});
    }
    return shape == y.shape() ? y : b.Apply(std::move(slice), {y});
  };
  // A constant lets a cut reach past the other end. Nothing that is cut may be mirrored or
  // repeated.
  return mode == Pad::Mode::kConstant ? cut(grown(x)) : grown(cut(x));
}

Value Take(GraphBuilder& b, Value x, Value indices, int64_t axis) {
  return b.Apply(Gather{NormalizeAxis(axis, x.rank())}, {x, AsIndices(b, indices)});
}

Value TakeAlongAxis(GraphBuilder& b, Value x, Value indices, int64_t axis) {
  return b.Apply(GatherElements{NormalizeAxis(axis, x.rank())}, {x, AsIndices(b, indices)});
}

Value TakeSlices(GraphBuilder& b, Value x, Value indices, int64_t batch_axes) {
  return b.Apply(GatherSlices{batch_axes}, {x, AsIndices(b, indices)});
}

Value PutAlongAxis(GraphBuilder& b, Value x, Value indices, Value updates, int64_t axis,
                   Merge merge) {
  return b.Apply(ScatterElements{NormalizeAxis(axis, x.rank()), merge},
                 {x, AsIndices(b, indices), updates});
}

Value PutSlices(GraphBuilder& b, Value x, Value indices, Value updates, Merge merge) {
  return b.Apply(ScatterSlices{merge}, {x, AsIndices(b, indices), updates});
}

Value NonZero(GraphBuilder& b, Value x) {
  const Value mask = CastTo(b, x, DType::kBool);
  const Value ones = CastTo(b, Flatten(b, mask, 0, -1), DType::kInt32);
  const Dim count = b.ToSizes(Reduced(b, ones, Reduce::Fn::kSum, {0}, /*keep_axes=*/true))[0];
  return b.Apply(TruePositions{count}, {mask});
}

Value Compressed(GraphBuilder& b, Value x, Value keep, int64_t axis) {
  Require(keep.rank() == 1, "a mask of slices must be a vector, but is {}", keep.type());
  return Take(b, x, Squeeze(b, NonZero(b, keep), {1}), axis);
}

Value ArgMax(GraphBuilder& b, Value x, int64_t axis, bool keep_axis, bool last) {
  return Extreme(b, x, {.axis = axis, .largest = true, .last = last}, keep_axis);
}

Value ArgMin(GraphBuilder& b, Value x, int64_t axis, bool keep_axis, bool last) {
  return Extreme(b, x, {.axis = axis, .largest = false, .last = last}, keep_axis);
}

Ranked Top(GraphBuilder& b, Value x, const Dim& count, int64_t axis, bool largest) {
  const Values results = b.ApplyAll(TopK{NormalizeAxis(axis, x.rank()), count, largest}, {x});
  return {results[0], results[1]};
}

Ranked Sorted(GraphBuilder& b, Value x, int64_t axis, bool descending) {
  return Top(b, x, x.dim(axis), axis, descending);
}

Distinct Unique(GraphBuilder& b, Value x, int64_t axis, bool ascending) {
  const Value slices = MoveAxis(b, x, axis, 0);
  const Dim& count = slices.dim(0);
  const Value rows = Reshaped(b, slices, {count, Product(std::span(slices.shape()).subspan(1))});
  const Value order = b.Apply(RowOrder{}, {rows});
  const Value one = b.Scalar(1, DType::kInt64);

  // In that order, a group of equal rows opens wherever one differs from the one before it.
  const Value ranks = Arange(b, count);
  const Value sorted = Take(b, rows, order, 0);
  const Value changes =
      Compared(b, Compare::Fn::kNotEqual, sorted, Take(b, sorted, Sub(b, ranks, one), 0));
  const Value opens =
      Or(b, Any(b, changes, {1}, /*keep_axes=*/false), Compared(b, Compare::Fn::kEqual, ranks, 0));
  const Value starts = Squeeze(b, NonZero(b, opens), {1});
  const Value ends = Take(b, Concatenate(b, {starts, b.FromSizes({count})}, 0),
                          Add(b, Arange(b, starts.dim(0)), one), 0);
  const Value groups =
      Sub(b, Cumulated(b, CastTo(b, opens, DType::kInt64), Reduce::Fn::kSum, 0), one);

  Distinct distinct = {.first = Take(b, order, starts, 0),
                       .counts = Sub(b, ends, starts),
                       .inverse = PutAlongAxis(b, groups, order, groups, 0)};
  if (!ascending) {
    const auto [first, places] = Sorted(b, distinct.first, 0);
    distinct = {.first = first,
                .counts = Take(b, distinct.counts, places, 0),
                .inverse = Take(b, Sorted(b, places, 0).indices, distinct.inverse, 0)};
  }
  distinct.values = Take(b, x, distinct.first, axis);
  return distinct;
}

}  // namespace proa::core::compose
