#include <algorithm>

#include "formats/paddle/converters.h"
#include "formats/paddle/operands.h"
#include "ops/compose_broadcasting.h"

// Python's subscripts, for reading and for assignment.

namespace proa::core::paddle {
namespace {

bool Contains(const std::vector<int64_t>& axes, int64_t axis) {
  return std::ranges::find(axes, axis) != axes.end();
}

/// One `start:end:step`, by Python's rules.
struct Range {
  int64_t axis;
  Dim start;
  Dim end;
  int64_t step;

  Value Of(GraphBuilder& b, Value x, int64_t along) const {
    return compose::Sliced(b, x, along, start, end, step);
  }
};

/// `dropped` lists the axes that have a single index, and not a range.
std::vector<Range> ReadRanges(Site& op, Value x, std::vector<int64_t> steps,
                              const std::vector<int64_t>& dropped) {
  const std::vector<int64_t> axes = op.Ints("axes");
  const Dims starts = op.Sizes("starts", {"StartsTensor", "StartsTensorList"});
  const Dims ends = op.Sizes("ends", {"EndsTensor", "EndsTensorList"});
  if (steps.empty()) steps.assign(axes.size(), 1);
  idioms::RequireOnePerAxis(axes, starts, ends, steps);
  std::vector<Range> ranges;
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim end = ends[i];
    if (steps[i] < 0 && end == -1 && !op.IsPir()) {
      end = -kMaxAxisSize;  // Paddle 2 spells x[::-1] so.
    } else if (steps[i] > 0 && Contains(dropped, axes[i])) {
      // x[-1] is exported as -1:0, which as a range would be empty.
      end = IfPositive(starts[i] + 1, end, starts[i] + x.dim(axes[i]) + 1);
    }
    ranges.push_back({NormalizeAxis(axes[i], x.rank()), starts[i], end, steps[i]});
  }
  return ranges;
}

/// slice and strided_slice.
void ConvertSlice(Site& op, GraphBuilder& b) {
  op.Ignore({"infer_flags"});  // They say which sizes the exporter knew.
  Value x = op.Input("Input");
  const std::vector<int64_t> dropped = op.Ints("decrease_axis");
  const std::vector<int64_t> steps =
      op.FixedInts("strides", {"StridesTensor", "StridesTensorList"});
  for (const Range& range : ReadRanges(op, x, steps, dropped)) x = range.Of(b, x, range.axis);
  op.SetOutput(compose::Squeeze(b, x, dropped));
}

/// The shape that Python gives a subscript, which has no `dropped` axes, and a new one before each
/// of those in `inserted`.
Dims SubscriptShape(const Dims& region, const std::vector<int64_t>& dropped,
                    const std::vector<int64_t>& inserted) {
  Dims shape;
  auto next = inserted.begin();
  for (int64_t axis = 0; axis < std::ssize(region); ++axis) {
    for (; next != inserted.end() && *next <= axis; ++next) shape.emplace_back(1);
    if (!Contains(dropped, axis)) shape.push_back(region[axis]);
  }
  shape.insert(shape.end(), inserted.end() - next, 1);
  return shape;
}

/// x[subscript] = value
void ConvertSetValue(Site& op, GraphBuilder& b) {
  op.Ignore({"dtype"});
  const Value x = op.Input("Input");
  Value value = op.Optional("ValueTensor");
  if (value) {
    op.Ignore({"shape"});
    for (const std::string_view name : kValueLists) op.Ignore({name});
  } else {
    value = ListedValues(op, b, x.dtype());
  }
  const std::vector<int64_t> dropped = op.Ints("decrease_axes");
  const std::vector<int64_t> steps = op.FixedInts("steps", {"StepsTensorList"});

  // The positions on each axis, up to the last that is not taken whole.
  Values positions;
  Dims region = x.shape();
  for (const Range& range : ReadRanges(op, x, steps, dropped)) {
    while (std::ssize(positions) <= range.axis) {
      positions.push_back(compose::Arange(b, x.dim(std::ssize(positions))));
    }
    Value& along = positions[range.axis];
    along = range.Of(b, along, 0);
    if (Contains(dropped, range.axis)) along = compose::Reshaped(b, along, {1});
    region[range.axis] = along.dim(0);
  }

  const Dims shape = SubscriptShape(region, dropped, op.Ints("none_axes"));
  value = compose::Reshaped(b, compose::Stretched(b, compose::CastTo(b, value, x.dtype()), shape),
                            region);
  if (positions.empty()) return op.SetOutput(value);
  op.SetOutput(compose::PutSlices(b, x, compose::Stack(b, compose::Grid(b, positions), -1), value));
}

/// A size of -1 reaches to the end.
void ConvertCrop(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  Dims offsets = op.Sizes("offsets", {"Offsets", "OffsetsTensor"});
  Dims shape = op.Sizes("shape", {"Shape", "ShapeTensor"});
  if (const Value like = op.Optional("Y")) shape = like.shape();
  if (offsets.empty()) offsets.resize(x.rank());
  Require(std::ssize(offsets) == x.rank() && std::ssize(shape) == x.rank(),
          "cannot crop {} to {} at {}", x.type(), Listed(shape), Listed(offsets));
  Slice slice;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim count = IfPositive(shape[axis] + 1, shape[axis], x.dim(axis) - offsets[axis]);
    slice.axes.push_back({offsets[axis], count});
  }
  op.SetOutput(b.Apply(std::move(slice), {x}));
}

}  // namespace

Family SliceConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"crop", ConvertCrop},   {"crop_tensor", ConvertCrop},    {"set_value", ConvertSetValue},
      {"slice", ConvertSlice}, {"strided_slice", ConvertSlice},
  };
  return kTable;
}

Signatures SliceSignatures() {
  static constexpr PirSignature kTable[] = {
      {"crop", "crop_tensor", "X shape offsets"},
      {"set_value", "set_value", "Input starts ends steps"},
      {"set_value_with_tensor", "set_value", "Input ValueTensor starts ends steps"},
      {"slice", "slice", "Input starts ends"},
      {"strided_slice", "strided_slice", "Input starts ends strides"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
