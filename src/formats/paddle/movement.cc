#include <algorithm>
#include <numeric>
#include <utility>

#include "formats/paddle/converters.h"
#include "formats/paddle/images.h"
#include "formats/paddle/operands.h"

namespace proa::core::paddle {
namespace {

/// An export for one input shape has that shape's batch written into its reshapes. Where such a
/// reshape also flattens a grid into its wildcard, nothing in the result tells which grid that was,
/// and a turned picture or a second one would pass for the declared input. So both are refused.
void PinFlattenedGrid(GraphBuilder& b, Value x, const Dims& target) {
  if (x.rank() == 0 || std::ranges::find(target, Dim(-1)) == target.end()) return;
  const std::optional<int64_t> batch = DeclaredSize(b, x.dim(0));
  if (x.dim(0).constant() || !batch || target[0] != *batch) return;
  Dims grid;
  for (const Dim& size : std::span(x.shape()).subspan(1)) {
    if (!b.sizes().Resolve(size).constant() && DeclaredSize(b, size) > 1) grid.push_back(size);
  }
  if (grid.size() < 2) return;
  grid.push_back(x.dim(0));
  for (const Dim& size : grid) {
    PinnedSize(b, size, Format("the model was exported for one input size, so {}", size));
  }
}

void ConvertReshape(Site& op, GraphBuilder& b) {
  op.Ignore({"inplace"});
  const Value x = op.Input("X");
  Dims shape = op.Sizes("shape", {"ShapeTensor", "Shape"});
  PinFlattenedGrid(b, x, shape);
  PinSpelledGrid(b, x, shape);
  op.SetOutput(compose::ReshapedWithWildcards(b, x, std::move(shape)));
}

void ConvertFlattenRange(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Flatten(b, op.Input("X"), op.Int("start_axis", 1), op.Int("stop_axis", 1)));
}

void ConvertFlatten(Site& op, GraphBuilder& b) {
  op.SetOutput(idioms::AsMatrix(b, op.Input("X"), op.Int("axis", 1)));
}

/// An axis whose size is not 1 stays, even if it is listed.
void ConvertSqueeze(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  std::vector<int64_t> listed = op.FixedInts("axes");
  if (listed.empty() || x.rank() == 0) listed = idioms::AxisRange(0, x.rank());
  for (int64_t& axis : listed) axis = NormalizeAxis(axis, x.rank());

  std::vector<int64_t> removed;
  std::vector<int64_t> undecided;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::find(listed, axis) == listed.end()) continue;
    const Dim size = b.sizes().Resolve(x.dim(axis));
    if (size == 1) {
      removed.push_back(axis);
    } else if (size.lower() <= 1 && size.upper() >= 1) {
      undecided.push_back(axis - std::ssize(removed));
    }
  }
  op.SetOutput(Binding{compose::Squeeze(b, x, removed), std::move(undecided)});
}

/// Each axis counts in the result of inserting those before it.
void ConvertUnsqueeze(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  Dims shape = x.shape();
  for (const int64_t axis : op.FixedInts("axes", {"AxesTensorList", "AxesTensor"})) {
    shape.insert(shape.begin() + NormalizeAxis(axis, std::ssize(shape) + 1), 1);
  }
  op.SetOutput(compose::Reshaped(b, x, std::move(shape)));
}

void ConvertTranspose(Site& op, GraphBuilder& b) {
  op.Ignore({"data_format"});
  op.SetOutput(compose::Transposed(b, op.Input("X"), op.Ints("axis")));
}

void ConvertConcat(Site& op, GraphBuilder& b) {
  Values parts = op.Inputs("X");
  for (Value& part : parts) {
    // Programs from around Paddle 2.5 mix scalars of rank 0 and of shape [1].
    if (part.rank() == 0) part = compose::Reshaped(b, part, {1});
  }
  op.SetOutput(compose::Concatenate(b, std::move(parts), op.FixedInt("axis", 0, {"AxisTensor"})));
}

void ConvertStack(Site& op, GraphBuilder& b) {
  op.SetOutput("Y", compose::Stack(b, op.Inputs("X"), op.Int("axis", 0)));
}

void ConvertSplit(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const int64_t axis = op.FixedInt("axis", 0, {"AxisTensor"});
  Dims sections = op.Sizes("sections", {"SectionsTensorList"});
  const int64_t count = op.Int("num", 0);
  if (sections.empty()) {
    Require(std::cmp_equal(count, op.OutputCount("Out")), "num is {}, but there are {} outputs",
            count, op.OutputCount("Out"));
    sections.assign(count, FloorDiv(x.dim(axis), count));
  }
  if (const auto rest = std::ranges::find(sections, Dim(-1)); rest != sections.end()) {
    *rest = 0;
    *rest = x.dim(axis) - std::accumulate(sections.begin(), sections.end(), Dim(0));
  }
  op.SetOutputs("Out", compose::Split(b, x, axis, sections));
}

void Unstack(Site& op, GraphBuilder& b, std::string_view slot) {
  op.Ignore({"num"});  // It repeats the number of outputs.
  const int64_t axis = op.Int("axis", 0);
  Values parts = compose::Split(b, op.Input("X"), axis, Dims(op.OutputCount(slot), 1));
  for (Value& part : parts) part = compose::Squeeze(b, part, {axis});
  op.SetOutputs(slot, parts);
}

void ConvertUnstack(Site& op, GraphBuilder& b) { Unstack(op, b, "Y"); }
void ConvertUnbind(Site& op, GraphBuilder& b) { Unstack(op, b, "Out"); }

void ConvertFlip(Site& op, GraphBuilder& b) {
  Value x = op.Input("X");
  for (const int64_t axis : op.FixedInts("axis")) x = compose::Flipped(b, x, axis);
  op.SetOutput(x);
}

/// With no axes, the elements move in row-major order.
void ConvertRoll(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const Dims shifts = op.Sizes("shifts", {"ShiftsTensor"});
  std::vector<int64_t> axes = op.Ints("axis");
  Value rolled = axes.empty() ? compose::Flatten(b, x, 0, -1) : x;
  if (axes.empty()) axes = {0};
  Require(shifts.size() == axes.size(), "the shifts {} and the axes {} differ in length",
          Listed(shifts), Listed(axes));
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim size = rolled.dim(axes[i]);
    const Dim shift = shifts[i] - FloorDiv(shifts[i], Max(size, 1)) * size;
    // Those that fall below 0 count from the end.
    const Value sources = compose::Sub(b, compose::Arange(b, size), b.FromSizes({shift}));
    rolled = compose::Take(b, rolled, sources, axes[i]);
  }
  op.SetOutput(compose::Reshaped(b, rolled, x.shape()));
}

void ConvertPad(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const Dims amounts = op.Sizes("paddings");
  Require(std::ssize(amounts) == 2 * x.rank(), "{} needs two paddings for each axis, got {}",
          x.type(), Listed(amounts));
  Dims before;
  Dims after;
  for (size_t i = 0; i < amounts.size(); ++i) (i % 2 == 0 ? before : after).push_back(amounts[i]);
  op.SetOutput(compose::Padded(b, x, Pad::Mode::kConstant, before, after,
                               op.Number("pad_value", x.dtype())));
}

}  // namespace

Family MovementConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"concat", ConvertConcat},
      {"flatten", ConvertFlatten},
      {"flatten2", ConvertFlatten},
      {"flatten_contiguous_range", ConvertFlattenRange},
      {"flip", ConvertFlip},
      {"pad", ConvertPad},
      {"reshape", ConvertReshape},
      {"reshape2", ConvertReshape},
      {"reverse", ConvertFlip},
      {"roll", ConvertRoll},
      {"split", ConvertSplit},
      {"squeeze", ConvertSqueeze},
      {"squeeze2", ConvertSqueeze},
      {"stack", ConvertStack},
      {"transpose", ConvertTranspose},
      {"transpose2", ConvertTranspose},
      {"unbind", ConvertUnbind},
      {"unsqueeze", ConvertUnsqueeze},
      {"unsqueeze2", ConvertUnsqueeze},
      {"unstack", ConvertUnstack},
  };
  return kTable;
}

Signatures MovementSignatures() {
  static constexpr PirSignature kTable[] = {
      {"concat", "concat", "X axis"},
      {"flatten", "flatten_contiguous_range"},
      {"flip"},
      {"legacy_reshape", "reshape2", "X shape"},
      {"pad", "pad", "X pad_value"},
      {"reshape", "reshape2", "X shape"},
      {"reverse", "flip", "X axis"},
      {"roll", "roll", "X shifts"},
      {"split", "split", "X sections axis"},
      {"split_with_num", "split", "X axis"},
      {"squeeze", "squeeze2", "X axes"},
      {"stack", "stack", "X", "", "Y"},
      {"transpose", "transpose2", "X", "perm axis"},
      {"unbind"},
      {"unsqueeze", "unsqueeze2", "X axes"},
      {"unstack", "unstack", "X", "", "Y"},
      {"view_shape", "reshape2", "X", "dims shape"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
