#include <algorithm>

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
  const std::vector<int64_t> axes = op.IntsOrInput("axes", 1);
  op.SetOutput(compose::Squeeze(b, x, axes.empty() ? idioms::UnitAxes(x) : axes));
}

void ConvertUnsqueeze(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Unsqueeze(b, op.Input(0), op.IntsOrInput("axes", 1)));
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

void ConvertSlice(Site& op, GraphBuilder& b) {
  const auto bounds = [&](std::string_view name, size_t index) {
    return op.opset() < 10 ? idioms::ToDims(op.Ints(name)) : b.ToSizes(op.Input(index));
  };
  const Dims starts = bounds("starts", 1);
  const Dims ends = bounds("ends", 2);
  std::vector<int64_t> axes = op.IntsOrInput("axes", 3);
  if (axes.empty()) axes = idioms::AxisRange(0, std::ssize(starts));
  std::vector<int64_t> steps(starts.size(), 1);
  if (const Value given = op.Optional(4)) steps = idioms::ConstantInts(given, "steps");
  idioms::RequireOnePerAxis(axes, starts, ends, steps);
  Value x = op.Input(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim start = starts[i];
    // Going backwards from before the axis, ONNX starts at its first element. Python takes none.
    if (steps[i] < 0 && start.lower() < 0)
      start = Max(Max(start, -kMaxAxisSize), 0 - x.dim(axes[i]));
    x = compose::Sliced(b, x, axes[i], start, ends[i], steps[i]);
  }
  op.SetOutput(x);
}

void ConvertGather(Site& op, GraphBuilder& b) {
  const Value data = op.Input(0);
  op.SetOutput(b.Apply(Gather{NormalizeAxis(op.Int("axis", 0), data.rank())}, {data, op.Input(1)}));
}

void ConvertExpand(Site& op, GraphBuilder& b) {
  op.SetOutput(b.Apply(Expand{b.ToSizes(op.Input(1))}, {op.Input(0)}));
}

}  // namespace

Family MovementConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"Concat", ConvertConcat},       {"Expand", ConvertExpand},   {"Flatten", ConvertFlatten},
      {"Gather", ConvertGather},       {"Reshape", ConvertReshape}, {"Slice", ConvertSlice},
      {"Split", ConvertSplit},         {"Squeeze", ConvertSqueeze}, {"Transpose", ConvertTranspose},
      {"Unsqueeze", ConvertUnsqueeze},
  };
  return kTable;
}

}  // namespace proa::core::onnx
