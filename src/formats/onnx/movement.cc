#include <algorithm>

#include "formats/onnx/axes.h"
#include "formats/onnx/converters.h"

namespace proa::core::onnx {
namespace {

void ConvertReshape(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::ReshapedWithWildcards(b, op.Input(0), b.ToSizes(op.Input(1)),
                                              /*zero_copies=*/!op.Flag("allowzero")));
}

void ConvertFlatten(Site& op, GraphBuilder& b) {
  op.SetOutput(idioms::AsMatrix(b, op.Input(0), op.Int("axis", 1)));
}

void ConvertSqueeze(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  Axes axes(op, 1);
  if (axes.empty()) axes.DefaultTo(idioms::UnitAxes(x));
  op.SetOutput(axes.Squeezed(b, x));
}

void ConvertUnsqueeze(Site& op, GraphBuilder& b) {
  op.SetOutput(Axes(op, 1).Unsqueezed(b, op.Input(0)));
}

void ConvertTranspose(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  Permutation perm = op.Ints("perm");
  if (perm.empty()) {
    perm = idioms::AxisRange(0, x.rank());
    std::ranges::reverse(perm);
  }
  op.SetOutput(compose::Transposed(b, x, perm));
}

void ConvertConcat(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Concatenate(b, op.AllInputs(), op.Int("axis")));
}

Dims SplitSizes(Site& op, GraphBuilder& b, const Dim& total) {
  if (const Value sizes = op.Optional(1)) return b.ToSizes(sizes);
  if (op.Has("split")) return idioms::ToDims(op.Ints("split"));
  const int64_t count = std::ssize(op.outputs());
  Require(count > 0, "the node has no outputs");
  Dims sizes(count, CeilDiv(total, count));
  if (op.Has("num_outputs")) {
    op.Expect("num_outputs", count);
    sizes.back() = total - sizes.back() * (count - 1);
  }
  return sizes;
}

void ConvertSplit(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  const int64_t axis = op.Int("axis", 0);
  const Dims sizes = SplitSizes(op, b, x.dim(axis));
  Require(sizes.size() == op.outputs().size(), "there are {} sizes for {} outputs", sizes.size(),
          op.outputs().size());
  const Values parts = compose::Split(b, x, axis, sizes);
  for (size_t index = 0; index < parts.size(); ++index) op.SetOutput(index, parts[index]);
}

/// Slice's step is fixed at load, so one that is not goes by a list of positions.
Value SlicedByAnyStep(GraphBuilder& b, Value x, int64_t axis, const Dim& start, const Dim& end,
                      const Dim& step) {
  const Dim& size = x.dim(axis);
  const Dim lowest = IfPositive(step, 0, -1);
  const auto position = [&](Dim bound, const Dim& least) {
    bound = Min(Max(bound, -kMaxSignedSymbol), kMaxSignedSymbol);
    return Min(Max(IfPositive(bound + 1, bound, bound + size), least), size + lowest);
  };
  const Dim first = position(start, 0);
  const Dim distance = position(end, lowest) - first;
  const Dim length =
      b.sizes().RequireAtLeast(Max(step, 0 - step), 1, "the length of a slice's step");
  const Dim count = Max(CeilDiv(IfPositive(step, distance, 0 - distance), length), 0);
  const Value offsets = compose::Mul(b, compose::Arange(b, count), b.FromSizes({step}));
  return compose::Take(b, x, compose::Add(b, offsets, b.FromSizes({first})), axis);
}

void ConvertSlice(Site& op, GraphBuilder& b) {
  const auto bounds = [&](std::string_view name, size_t index) {
    return op.opset() < 10 ? idioms::ToDims(op.Ints(name)) : b.ToSizes(op.Input(index));
  };
  Value x = op.Input(0);
  const Dims listed_starts = bounds("starts", 1);
  Axes axes(op, 3);
  axes.DefaultTo(idioms::AxisRange(0, std::ssize(listed_starts)));
  const Dims starts = axes.Placed(b, listed_starts, Dims(x.rank(), 0));
  const Dims ends = axes.Placed(b, bounds("ends", 2), Dims(x.rank(), kMaxAxisSize));
  Dims steps(x.rank(), 1);
  if (const Value given = op.Optional(4)) steps = axes.Placed(b, b.ToSizes(given), steps);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Dim start = starts[axis];
    const std::optional<int64_t> step = steps[axis].constant();
    if (!step) {
      x = SlicedByAnyStep(b, x, axis, start, ends[axis], steps[axis]);
    } else if (step != 1 || start != 0 || ends[axis].lower() < kMaxAxisSize) {
      // Going backwards from before the axis, ONNX starts at its first element. Python takes none.
      if (*step < 0 && start.lower() < 0) start = Max(Max(start, -kMaxAxisSize), 0 - x.dim(axis));
      x = compose::Sliced(b, x, axis, start, ends[axis], *step);
    }
  }
  op.SetOutput(x);
}

void ConvertTile(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Tiled(b, op.Input(0), b.ToSizes(op.Input(1))));
}

void ConvertPad(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  const std::string_view name = op.Choice("mode", {"constant", "reflect", "edge", "wrap"});
  const Pad::Mode mode = name == "constant"  ? Pad::Mode::kConstant
                         : name == "reflect" ? Pad::Mode::kReflect
                         : name == "edge"    ? Pad::Mode::kEdge
                                             : Pad::Mode::kWrap;
  const bool by_attributes = op.opset() < 11;
  const Dims amounts = by_attributes ? idioms::ToDims(op.Ints("pads")) : b.ToSizes(op.Input(1));
  const Value value = by_attributes ? b.Scalar(op.Float("value", 0)) : op.Optional(2);
  Axes axes(op, 3);
  axes.DefaultTo(idioms::AxisRange(0, x.rank()));
  const auto middle = amounts.begin() + std::ssize(amounts) / 2;
  const Dims before = axes.Placed(b, {amounts.begin(), middle}, Dims(x.rank(), 0));
  const Dims after = axes.Placed(b, {middle, amounts.end()}, Dims(x.rank(), 0));
  op.SetOutput(compose::Padded(b, x, mode, before, after, value));
}

void ConvertCenterCropPad(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  Axes axes(op, 2);
  axes.DefaultTo(idioms::AxisRange(0, x.rank()));
  const Dims shape = axes.Placed(b, b.ToSizes(op.Input(1)), x.shape());
  Dims before;
  Dims after;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    // The odd element is added, or cut, at the end.
    const Dim growth = shape[axis] - x.dim(axis);
    before.push_back(FloorDiv(Max(growth, 0), 2) - FloorDiv(Max(0 - growth, 0), 2));
    after.push_back(growth - before.back());
  }
  op.SetOutput(
      compose::Reshaped(b, compose::Padded(b, x, Pad::Mode::kConstant, before, after), shape));
}

void ConvertExpand(Site& op, GraphBuilder& b) {
  op.SetOutput(b.Apply(Expand{b.ToSizes(op.Input(1))}, {op.Input(0)}));
}

}  // namespace

Family MovementConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"CenterCropPad", ConvertCenterCropPad},
      {"Concat", ConvertConcat},
      {"Expand", ConvertExpand},
      {"Flatten", ConvertFlatten},
      {"Pad", ConvertPad},
      {"Reshape", ConvertReshape},
      {"Slice", ConvertSlice},
      {"Split", ConvertSplit},
      {"Squeeze", ConvertSqueeze},
      {"Tile", ConvertTile},
      {"Transpose", ConvertTranspose},
      {"Unsqueeze", ConvertUnsqueeze},
  };
  return kTable;
}

}  // namespace proa::core::onnx
