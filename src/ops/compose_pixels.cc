#include "ops/compose_pixels.h"

#include "ops/compose_indexing.h"
#include "ops/resampling.h"
#include "tensor/elements.h"

namespace proa::core::compose {
namespace {

void CheckBlocks(Value x, int64_t side) {
  Require(x.rank() == 4, "the input must have 4 axes, got {}", x.type());
  Require(side >= 1 && side <= kMaxAxisSize, "a block's side cannot be {}", side);
}

}  // namespace

Value Vector(GraphBuilder& b, const std::vector<float>& elements) {
  return b.Constant(TensorOf(elements, {std::ssize(elements)}));
}

Value Unflatten(GraphBuilder& b, Value x, int64_t axis, const Dims& sizes) {
  axis = NormalizeAxis(axis, x.rank());
  b.sizes().RequireEqual(x.dim(axis), Product(sizes),
                         Format("the size of an axis that is split into {}", Listed(sizes)));
  Dims shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), sizes.begin(), sizes.end());
  return Reshaped(b, x, std::move(shape));
}

Value OnImages(GraphBuilder& b, Value x, FunctionRef<Value(Value)> function) {
  if (x.rank() == 3) return Squeeze(b, function(Unsqueeze(b, x, {1})), {1});
  const Dims batch(x.shape().begin(), x.shape().end() - 3);
  return Unflatten(b, function(Flatten(b, x, 0, -4)), 0, batch);
}

Value DepthToSpace(GraphBuilder& b, Value x, int64_t side, BlockOrder order) {
  CheckBlocks(x, side);
  const Dim channels = FloorDiv(x.dim(3), side * side);
  const Value blocks =
      order == BlockOrder::kPixelMajor
          ? Transposed(b, Unflatten(b, x, 3, {side, side, channels}), {0, 1, 3, 2, 4, 5})
          : Transposed(b, Unflatten(b, x, 3, {channels, side, side}), {0, 1, 4, 2, 5, 3});
  return Reshaped(b, blocks, {x.dim(0), x.dim(1) * side, x.dim(2) * side, channels});
}

Value SpaceToDepth(GraphBuilder& b, Value x, int64_t side, BlockOrder order) {
  CheckBlocks(x, side);
  for (const int64_t axis : {2, 1}) x = Unflatten(b, x, axis, {FloorDiv(x.dim(axis), side), side});
  const bool pixel_major = order == BlockOrder::kPixelMajor;
  x = Transposed(b, x, pixel_major ? Permutation{0, 1, 3, 2, 4, 5} : Permutation{0, 1, 3, 5, 2, 4});
  return Flatten(b, x, 3, 5);
}

Value ShuffledChannels(GraphBuilder& b, Value x, int64_t groups) {
  Require(groups >= 1, "groups must be positive, got {}", groups);
  const Value grouped = Unflatten(b, x, -1, {groups, FloorDiv(x.dim(-1), groups)});
  return Flatten(b, MoveAxis(b, grouped, -1, -2), -2, -1);
}

Value Unfolded(GraphBuilder& b, Value x, const Windows& windows) {
  const int64_t axes = std::ssize(windows.axes);
  Require(x.rank() == axes + 2, "{} does not have {} spatial axes", x.type(), axes);
  windows.Validate();
  for (int64_t i = 0; i < axes; ++i) {
    const WindowAxis& axis = windows.axes[i];
    const Dim positions = Window{}.Positions(b.sizes(), axis, x.dim(i + 1), "the input's size");
    Dims before(x.rank(), 0);
    Dims after(x.rank(), 0);
    before[i + 1] = axis.pad_before;
    after[i + 1] = axis.pad_after;
    const auto steps = [&](const Dim& count, int64_t step) {
      return Mul(b, Arange(b, count), b.Scalar(static_cast<double>(step), DType::kInt64));
    };
    const Value sources =
        Add(b, Unsqueeze(b, steps(positions, axis.stride), {1}), steps(axis.size, axis.dilation));
    const Value taps = Take(b, Padded(b, x, Pad::Mode::kConstant, before, after), sources, i + 1);
    x = Flatten(b, MoveAxis(b, taps, i + 2, -1), -2, -1);
  }
  return x;
}

Value Folded(GraphBuilder& b, Value x, const Windows& windows, const Dims& taps,
             const Dims& sizes) {
  Require(x.rank() == 3 && !sizes.empty() && sizes.size() == windows.axes.size() &&
              taps.size() == sizes.size(),
          "cannot fold {} to the size {}", x.type(), Listed(sizes));
  windows.Validate();
  Dims positions;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const WindowAxis& axis = windows.axes[i];
    const Dim extent =
        (b.sizes().RequireAtLeast(taps[i], 1, "a window's size") - 1) * axis.dilation + 1;
    const Dim padded = sizes[i] + (axis.pad_before + axis.pad_after);
    b.sizes().RequireAtLeast(padded, extent, "the folded size with its padding");
    positions.push_back(FloorDiv(padded - extent, axis.stride) + 1);
  }
  x = Unflatten(b, x, 1, positions);
  for (int64_t i = std::ssize(sizes); i-- > 0;) {
    const Value own =
        MoveAxis(b, Unflatten(b, x, -1, {FloorDiv(x.dim(-1), taps[i]), taps[i]}), -1, i + 1);
    const Dims outer(own.shape().begin(), own.shape().begin() + i + 1);
    const Dims inner(own.shape().begin() + i + 3, own.shape().end());
    const Value sum =
        b.Apply(Fold{windows.axes[i], sizes[i]},
                {Reshaped(b, own, {Product(outer), taps[i], positions[i], Product(inner)})});
    x = Unflatten(b, Unflatten(b, sum, 2, inner), 0, outer);
  }
  return x;
}

}  // namespace proa::core::compose
