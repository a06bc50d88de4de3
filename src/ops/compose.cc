#include "ops/compose.h"

#include <algorithm>
#include <numeric>

#include "ops/products.h"

namespace proa::core::compose {
namespace {

/// The axes in [0, rank), ascending and without repeats.
std::vector<int64_t> NormalizeAxes(std::vector<int64_t> axes, int64_t rank) {
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, rank);
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return axes;
}

/// One piece of an axis, with all of the others.
Value Piece(GraphBuilder& b, Value x, int64_t axis, const Slice::Axis& piece) {
  if (piece.start == 0 && piece.count == x.dim(axis) && piece.step == 1) return x;
  Slice slice;
  for (const Dim& size : x.shape()) slice.axes.push_back({0, size});
  slice.axes[NormalizeAxis(axis, x.rank())] = piece;
  return b.Apply(std::move(slice), {x});
}

/// The size that is left of `input` after `others`.
Dim RemainingSize(Constraints& sizes, Dims input, const Dims& others) {
  Dim divisor = 1;
  for (const Dim& size : others) {
    const auto same = size == 0 ? input.end() : std::ranges::find(input, size);
    if (same != input.end()) {
      input.erase(same);
    } else {
      divisor = divisor * size;
    }
  }
  for (Dim& size : input) size = sizes.Resolve(size);
  return FloorDiv(Product(input), divisor);
}

/// Fills in the wildcards of a shape that is data. A run does that, since the formula for the
/// number of elements would be several times as long with each such size.
Dims ResolvedAtRunTime(GraphBuilder& b, Value x, const Dims& shape, bool zero_copies) {
  const auto replace = [&](Value sizes, int64_t wildcard, Value meaning) {
    const Value found = b.Apply(Compare{Compare::Fn::kEqual}, {sizes, b.FromSizes({wildcard})});
    return b.Apply(Where{}, {found, meaning, sizes});
  };
  // Once they have been floats, the sizes are no longer symbolic.
  Value sizes = CastTo(b, CastTo(b, b.FromSizes(shape), DType::kFloat64), DType::kInt64);
  if (zero_copies) {
    Dims own = x.shape();
    own.resize(shape.size(), 0);
    sizes = replace(sizes, 0, b.FromSizes(own));
  }
  const Value one = b.FromSizes({1});
  const Value given =
      Reduced(b, replace(sizes, -1, one), Reduce::Fn::kProduct, {0}, /*keep_axes=*/true);
  const Value rest = Div(b, b.FromSizes({Product(x.shape())}), replace(given, 0, one));
  return b.ToSizes(replace(sizes, -1, rest));
}

}  // namespace

Value CastTo(GraphBuilder& b, Value x, DType dtype) {
  const Cast* earlier = ProducedBy<Cast>(x);
  if (dtype == DType::kFloat32 && earlier != nullptr && earlier->optional) x = OperandOf(x);
  return x.dtype() == dtype ? x : b.Apply(Cast{dtype}, {x});
}

Value Fill(GraphBuilder& b, Dims shape, double value, DType dtype) {
  return b.Apply(Expand{std::move(shape)}, {b.Scalar(value, dtype)});
}

Value Reshaped(GraphBuilder& b, Value x, Dims shape) {
  return x.shape() == shape ? x : b.Apply(Reshape{std::move(shape)}, {x});
}

Value ReshapedWithWildcards(GraphBuilder& b, Value x, Dims shape, bool zero_copies) {
  Require(std::ranges::count(shape, Dim(-1)) <= 1, "the shape {} has more than one -1",
          Listed(shape));
  Require<LimitError>(shape.size() <= kMaxRank, "rank {} is above the limit of {}", shape.size(),
                      kMaxRank);
  const auto is_data = [](const Dim& size) { return size.lower() < 0 && !size.constant(); };
  if (std::ranges::count_if(shape, is_data) > 2) {
    const Dims resolved = ResolvedAtRunTime(b, x, shape, zero_copies);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].lower() < 1) shape[axis] = resolved[axis];
    }
    return Reshaped(b, x, std::move(shape));
  }
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    Dim& size = shape[axis];
    size = b.sizes().RequireAtLeast(size, -1, "a size to reshape to");
    // The size of some tensor is taken literally, though it may be 0. One read from data is not.
    if (zero_copies && (size == 0 || (size.lower() < 0 && axis < x.rank()))) {
      size = size + IfPositive(Max(size, 0 - size), 0, x.dim(axis));
    }
  }
  Dims given;
  for (const Dim& size : shape) given.push_back(size.lower() < 0 ? Max(size, 0 - size) : size);
  if (given != shape) {
    const Dim rest = RemainingSize(b.sizes(), x.shape(), given);
    for (Dim& size : shape) size = IfPositive(size + 1, size, rest);
  }
  return Reshaped(b, x, std::move(shape));
}

Value Flatten(GraphBuilder& b, Value x, int64_t first, int64_t last) {
  if (x.rank() == 0) return Reshaped(b, x, {1});
  first = NormalizeAxis(first, x.rank());
  last = NormalizeAxis(last, x.rank());
  Require(first <= last, "cannot flatten from axis {} to axis {}", first, last);
  Dims shape = x.shape();
  shape[first] = Product(std::span(shape).subspan(first, last - first + 1));
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return Reshaped(b, x, std::move(shape));
}

Value Squeeze(GraphBuilder& b, Value x, const std::vector<int64_t>& axes) {
  Dims shape = x.shape();
  int64_t removed = 0;
  for (const int64_t axis : NormalizeAxes(axes, x.rank())) {
    b.sizes().RequireEqual(x.dim(axis), 1, "the size of an axis that is squeezed");
    shape.erase(shape.begin() + axis - removed++);
  }
  return Reshaped(b, x, std::move(shape));
}

Value Unsqueeze(GraphBuilder& b, Value x, const std::vector<int64_t>& axes) {
  const std::vector<int64_t> positions = NormalizeAxes(axes, x.rank() + std::ssize(axes));
  Require(positions.size() == axes.size(), "the axes {} repeat", Listed(axes));
  Dims shape = x.shape();
  for (const int64_t axis : positions) shape.insert(shape.begin() + axis, 1);
  return Reshaped(b, x, std::move(shape));
}

Value AlignToAxis(GraphBuilder& b, Value x, int64_t axis, int64_t rank) {
  if (axis < 0) axis += rank;
  Require(axis >= 0 && axis <= rank - x.rank(), "{} does not fit at axis {} of rank {}", x.type(),
          axis, rank);
  Dims shape(rank, 1);
  std::ranges::copy(x.shape(), shape.begin() + axis);
  return Reshaped(b, x, std::move(shape));
}

Value Transposed(GraphBuilder& b, Value x, const Permutation& perm) {
  Transpose transpose = {perm};
  for (int64_t& axis : transpose.perm) axis = NormalizeAxis(axis, x.rank());
  const bool is_identity = transpose.Infer({{&x, 1}, b.sizes()}).shape == x.shape() &&
                           std::ranges::is_sorted(transpose.perm);
  return is_identity ? x : b.Apply(std::move(transpose), {x});
}

Value MoveAxis(GraphBuilder& b, Value x, int64_t from, int64_t to) {
  from = NormalizeAxis(from, x.rank());
  to = NormalizeAxis(to, x.rank());
  Permutation perm(x.rank());
  std::iota(perm.begin(), perm.end(), 0);
  perm.erase(perm.begin() + from);
  perm.insert(perm.begin() + to, from);
  return Transposed(b, x, perm);
}

Value Sliced(GraphBuilder& b, Value x, int64_t axis, const Dim& start, const Dim& end,
             int64_t step) {
  Require(step != 0, "a slice's step must not be 0");
  step = std::clamp(step, -kMaxSignedSymbol, kMaxSignedSymbol);
  const Dim size = b.sizes().Resolve(x.dim(axis));
  // Going backwards, the bounds lie one lower: -1 is before the first element.
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto position = [&](const Dim& bound) -> Dim {
    if (bound.lower() >= kMaxAxisSize) return size + lowest;
    if (bound.upper() <= -kMaxAxisSize) return lowest;
    return IfPositive(bound + 1, Min(bound, size + lowest), Max(bound + size, lowest));
  };
  const Dim first = position(start);
  const Dim distance = step > 0 ? position(end) - first : first - position(end);
  return Piece(b, x, axis, {first, Max(CeilDiv(distance, std::abs(step)), 0), step});
}

Values Split(GraphBuilder& b, Value x, int64_t axis, const Dims& sizes) {
  b.sizes().RequireEqual(x.dim(axis), std::accumulate(sizes.begin(), sizes.end(), Dim(0)),
                         "the size of the axis that is split");
  Values pieces;
  Dim start = 0;
  for (const Dim& size : sizes) {
    pieces.push_back(Piece(b, x, axis, {start, size}));
    start = start + size;
  }
  return pieces;
}

Value Concatenate(GraphBuilder& b, Values parts, int64_t axis) {
  Require(!parts.empty() && parts[0], "there is nothing to join");
  const Concat concat = {NormalizeAxis(axis, parts[0].rank())};
  return parts.size() == 1 ? parts[0] : b.Apply(concat, std::move(parts));
}

Value Stack(GraphBuilder& b, Values parts, int64_t axis) {
  for (Value& part : parts) part = Unsqueeze(b, part, {axis});
  return Concatenate(b, std::move(parts), axis);
}

Value MatrixProduct(GraphBuilder& b, Value x, Value y) {
  std::vector<int64_t> added;
  if (x.rank() == 1) {
    x = Unsqueeze(b, x, {0});
    added.push_back(-2);
  }
  if (y.rank() == 1) {
    y = Unsqueeze(b, y, {1});
    added.push_back(-1);
  }
  return Squeeze(b, b.Apply(MatMul{}, {x, y}), added);
}

Value Reduced(GraphBuilder& b, Value x, Reduce::Fn fn, const std::vector<int64_t>& axes,
              bool keep_axes) {
  if (axes.empty()) return x;
  const Value reduced = b.Apply(Reduce{fn, NormalizeAxes(axes, x.rank())}, {x});
  return keep_axes ? reduced : Squeeze(b, reduced, axes);
}

Value SoftmaxOver(GraphBuilder& b, Value x, int64_t axis) {
  if (x.dtype() == DType::kFloat64) {
    const Value shifted = Sub(b, x, Reduced(b, x, Reduce::Fn::kMax, {axis}, /*keep_axes=*/true));
    const Value powers = b.Apply(Unary{Unary::Fn::kExp}, {shifted});
    return Div(b, powers, Reduced(b, powers, Reduce::Fn::kSum, {axis}, /*keep_axes=*/true));
  }
  return MoveAxis(b, b.Apply(Softmax{}, {MoveAxis(b, x, axis, -1)}), -1, axis);
}

Value LayerNormFrom(GraphBuilder& b, Value x, int64_t first_axis, Value scale, Value bias,
                    float epsilon) {
  const Value rows = Flatten(b, x, first_axis, -1);
  const auto vector = [&](Value given, double otherwise) {
    return given ? Flatten(b, given, 0, -1) : Fill(b, {rows.dim(-1)}, otherwise, x.dtype());
  };
  return Reshaped(b, b.Apply(LayerNorm{epsilon}, {rows, vector(scale, 1), vector(bias, 0)}),
                  x.shape());
}

Value BatchNorm(GraphBuilder& b, Value x, int64_t channel_axis, const BatchNormStatistics& stats,
                float epsilon) {
  const DType dtype = IsHalf(x.dtype()) ? DType::kFloat32 : x.dtype();
  const auto wide = [&](Value vector) { return CastTo(b, vector, dtype); };
  const Value deviation =
      b.Apply(Unary{Unary::Fn::kSqrt}, {Add(b, wide(stats.variance), b.Scalar(epsilon, dtype))});
  const Value factor = Div(b, wide(stats.scale), deviation);
  const Value shift = Sub(b, wide(stats.bias), Mul(b, wide(stats.mean), factor));
  b.sizes().RequireEqual(x.dim(channel_axis), shift.dim(0), "the number of channels");
  const Value scaled = Mul(b, b.Widened(x), AlignToAxis(b, factor, channel_axis, x.rank()));
  return b.Narrowed(Add(b, scaled, AlignToAxis(b, shift, channel_axis, x.rank())), x.dtype());
}

Value ConvWeights(GraphBuilder& b, Value weights) { return Transposed(b, weights, {2, 3, 1, 0}); }

Value ConvTransposeWeights(GraphBuilder& b, Value weights, int64_t groups) {
  Require(weights.rank() == 4, "the weights must have rank 4, but are {}", weights.type());
  const Dims& shape = weights.shape();
  const Dim depth = FloorDiv(shape[0], groups);
  const Value grouped = Reshaped(b, weights, {groups, depth, shape[1], shape[2], shape[3]});
  return Flatten(b, Transposed(b, grouped, {3, 4, 1, 0, 2}), 3, 4);
}

}  // namespace proa::core::compose
