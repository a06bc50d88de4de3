#include "formats/paddle/converters.h"
#include "formats/paddle/operands.h"
#include "ops/compose_broadcasting.h"

// Operators that read or write at positions that are data.

namespace proa::core::paddle {
namespace {

/// Indices of rank 0 or 1. Older programs give them as a column.
Value IndexList(Site& op, GraphBuilder& b, std::string_view slot) {
  const Value index = op.Input(slot);
  return index.rank() == 2 ? compose::Squeeze(b, index, {1}) : index;
}

/// Indices whose last axis has a position for each of several axes.
Value Coordinates(Site& op, GraphBuilder& b, std::string_view slot) {
  const Value index = op.Input(slot);
  PinnedSize(b, index.dim(-1), "the number of coordinates");
  return index;
}

void ConvertGather(Site& op, GraphBuilder& b) {
  op.Ignore({"overwrite"});  // It concerns only the gradient.
  const Value x = op.Input("X");
  const Value index = IndexList(op, b, "Index");
  op.SetOutput(compose::Take(b, x, index, op.FixedInt("axis", 0, {"Axis"})));
}

void ConvertIndexSelect(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  op.SetOutput(compose::Take(b, x, IndexList(op, b, "Index"), op.Int("dim", 0)));
}

void ConvertGatherNd(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::TakeSlices(b, op.Input("X"), Coordinates(op, b, "Index")));
}

void ConvertIndexSample(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::TakeAlongAxis(b, op.Input("X"), op.Input("Index"), 1));
}

void ConvertTakeAlongAxis(Site& op, GraphBuilder& b) {
  op.SetOutput("Result",
               compose::TakeAlongAxis(b, op.Input("Input"), op.Input("Index"), op.Int("Axis")));
}

/// Row i comes from the operand that Ids[i] names.
void ConvertMultiplex(Site& op, GraphBuilder& b) {
  const Value choices = compose::Stack(b, op.Inputs("X"), 1);
  op.SetOutput(compose::TakeSlices(b, choices, Coordinates(op, b, "Ids"), 1));
}

void ConvertMaskedSelect(Site& op, GraphBuilder& b) {
  Values pair = compose::BroadcastTogether(b, {op.Input("X"), op.Input("Mask")});
  for (Value& each : pair) each = compose::Flatten(b, each, 0, -1);
  op.SetOutput("Y", compose::Compressed(b, pair[0], pair[1], 0));
}

void ConvertNonZero(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::NonZero(b, op.Input("Condition")));
}

/// Without `overwrite`, a row that is named becomes the sum of its updates.
void ConvertScatter(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const Value rows = compose::Unsqueeze(b, IndexList(op, b, "Ids"), {-1});
  const Value updates = op.Input("Updates");
  if (op.Flag("overwrite", true)) return op.SetOutput(compose::PutSlices(b, x, rows, updates));
  const Value zeros = compose::Fill(b, updates.shape(), 0, x.dtype());
  const Value cleared = compose::PutSlices(b, x, rows, zeros);
  op.SetOutput(compose::PutSlices(b, cleared, rows, updates, Merge::kAdd));
}

void ConvertScatterNdAdd(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::PutSlices(b, op.Input("X"), Coordinates(op, b, "Index"),
                                  op.Input("Updates"), Merge::kAdd));
}

void ConvertIndexAdd(Site& op, GraphBuilder& b) {
  const int64_t axis = op.Int("axis", 0);
  const Value x = compose::MoveAxis(b, op.Input("X"), axis, 0);
  const Value terms = compose::MoveAxis(b, op.Input("AddValue"), axis, 0);
  const Value rows = compose::Unsqueeze(b, op.Input("Index"), {-1});
  op.SetOutput(compose::MoveAxis(b, compose::PutSlices(b, x, rows, terms, Merge::kAdd), 0, axis));
}

/// x[i, j, ...] = value. A mask stands for the positions where it holds, on all of its axes.
void ConvertIndexPut(Site& op, GraphBuilder& b) {
  const Value x = op.Input("x");
  Values columns;
  for (const Value index : op.Inputs("indices")) {
    if (index.dtype() != DType::kBool) {
      columns.push_back(compose::CastTo(b, index, DType::kInt64));
      continue;
    }
    const Value positions = compose::NonZero(b, index);
    for (const Value column : compose::Split(b, positions, 1, Dims(index.rank(), 1))) {
      columns.push_back(compose::Squeeze(b, column, {1}));
    }
  }
  Require(!columns.empty() && std::ssize(columns) <= x.rank(), "{} cannot take {} indices",
          x.type(), columns.size());
  columns = compose::BroadcastTogether(b, std::move(columns));
  Dims shape = columns[0].shape();
  shape.insert(shape.end(), x.shape().begin() + std::ssize(columns), x.shape().end());
  const Value updates = compose::Stretched(b, op.Input("value"), shape);
  const Merge merge = op.Flag("accumulate") ? Merge::kAdd : Merge::kReplace;
  op.SetOutput("out", compose::PutSlices(b, x, compose::Stack(b, columns, -1), updates, merge));
}

Merge MergeNamed(std::string_view name) {
  if (name == "assign") return Merge::kReplace;
  if (name == "add" || name == "mean") return Merge::kAdd;
  if (name == "amin") return Merge::kMin;
  return name == "amax" ? Merge::kMax : Merge::kMul;
}

void ConvertPutAlongAxis(Site& op, GraphBuilder& b) {
  const Value x = op.Input("Input");
  const Value index = op.Input("Index");
  const int64_t axis = op.Int("Axis");
  const std::string_view reduction =
      op.Choice("Reduce", {"assign", "add", "mul", "multiply", "mean", "amin", "amax"});
  const Merge merge = MergeNamed(reduction);
  const bool includes_self = op.Flag("Include_self", true) || merge == Merge::kReplace;

  const auto scattered = [&](Value target, Value updates) {
    if (!includes_self) {
      // What is there gives way to a value that leaves the reduction as it is.
      const bool is_extreme = merge == Merge::kMin || merge == Merge::kMax;
      const Value neutral =
          is_extreme ? updates
                     : compose::Fill(b, index.shape(), merge == Merge::kMul ? 1 : 0, x.dtype());
      target = compose::PutAlongAxis(b, target, index, neutral, axis);
    }
    return compose::PutAlongAxis(b, target, index, updates, axis, merge);
  };
  Slice used;  // There may be more values than indices.
  for (const Dim& size : index.shape()) used.axes.push_back({0, size});
  Value result = scattered(x, b.Apply(std::move(used), {op.Input("Value")}));
  if (reduction == "mean") {
    const Value counts = scattered(compose::Fill(b, x.shape(), 1, x.dtype()),
                                   compose::Fill(b, index.shape(), 1, x.dtype()));
    result = compose::Div(b, result, counts);
  }
  op.SetOutput("Result", result);
}

/// For counts 2, 0, 3 that is 0, 0, 2, 2, 2.
Value RepeatedPositions(GraphBuilder& b, Value counts) {
  counts = compose::CastTo(b, counts, DType::kInt64);
  const Dim total = b.sizes().RequireAtLeast(
      b.ToSizes(compose::Reduced(b, counts, Reduce::Fn::kSum, {0}, false))[0], 0, "the repeats");
  const Value ends = compose::Cumulated(b, counts, Reduce::Fn::kSum, 0);
  const Value steps =
      compose::PutAlongAxis(b, compose::Fill(b, {total + 1}, 0, DType::kInt64), ends,
                            compose::Fill(b, ends.shape(), 1, DType::kInt64), 0, Merge::kAdd);
  return b.Apply(Slice{{{0, total}}}, {compose::Cumulated(b, steps, Reduce::Fn::kSum, 0)});
}

void ConvertRepeatInterleave(Site& op, GraphBuilder& b) {
  op.Ignore({"output_size"});  // A hint, which spares a GPU the sum of the repeats.
  const Value x = op.Input("X");
  const int64_t axis = NormalizeAxis(op.Int("dim", 0), x.rank());
  const int64_t repeats = op.Int("Repeats", 0);
  if (const Value counts = op.Optional("RepeatsTensor")) {
    const Value positions = RepeatedPositions(b, compose::Stretched(b, counts, {x.dim(axis)}));
    return op.SetOutput(compose::Take(b, x, positions, axis));
  }
  op.SetOutput(compose::EachRepeated(b, x, axis, repeats));
}

/// An index outside [0, depth) is an error, unless it is allowed to give a row of zeros.
void EncodeOneHot(Site& op, GraphBuilder& b, Value index) {
  const Dims depth = op.Sizes("depth", {"depth_tensor"});
  Require(depth.size() == 1, "depth must be one integer, got {}", Listed(depth));
  const Dim classes = b.sizes().RequireAtLeast(depth[0], 1, "the number of classes");
  if (!op.Flag("allow_out_of_range")) {
    index = b.Apply(Gather{.wraps = false}, {compose::Arange(b, classes), index});
  }
  const DType dtype = op.Type("dtype").value_or(DType::kFloat32);
  op.SetOutput(compose::CastTo(b, compose::OneHot(b, index, classes), dtype));
}

void ConvertOneHot(Site& op, GraphBuilder& b) {
  EncodeOneHot(op, b, compose::Squeeze(b, op.Input("X"), {-1}));
}

void ConvertOneHotV2(Site& op, GraphBuilder& b) { EncodeOneHot(op, b, op.Input("X")); }

void ConvertBincount(Site& op, GraphBuilder& b) {
  const Value x = compose::CastTo(b, op.Input("X"), DType::kInt64);
  Value weights = op.Optional("Weights");
  if (!weights) weights = compose::Fill(b, x.shape(), 1, DType::kInt64);
  if (IsInteger(weights.dtype())) weights = compose::CastTo(b, weights, DType::kInt64);
  const Value least = b.FromSizes({op.FixedInt("minlength", 0)});
  const Value needed = compose::Concatenate(b, {idioms::Plus(b, x, 1), least}, 0);
  const Dims bins = b.ToSizes(compose::Reduced(b, needed, Reduce::Fn::kMax, {0}, false));
  const Value zeros = compose::Fill(b, bins, 0, weights.dtype());
  op.SetOutput(compose::PutAlongAxis(b, zeros, x, weights, 0, Merge::kAdd));
}

}  // namespace

Family IndexingConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"bincount", ConvertBincount},
      {"gather", ConvertGather},
      {"gather_nd", ConvertGatherNd},
      {"index_add", ConvertIndexAdd},
      {"index_put", ConvertIndexPut},
      {"index_sample", ConvertIndexSample},
      {"index_select", ConvertIndexSelect},
      {"masked_select", ConvertMaskedSelect},
      {"multiplex", ConvertMultiplex},
      {"one_hot", ConvertOneHot},
      {"one_hot_v2", ConvertOneHotV2},
      {"put_along_axis", ConvertPutAlongAxis},
      {"repeat_interleave", ConvertRepeatInterleave},
      {"scatter", ConvertScatter},
      {"scatter_nd_add", ConvertScatterNdAdd},
      {"take_along_axis", ConvertTakeAlongAxis},
      {"where_index", ConvertNonZero},
  };
  return kTable;
}

Signatures IndexingSignatures() {
  static constexpr PirSignature kTable[] = {
      {"bincount", "bincount", "X Weights minlength"},
      {"gather", "gather", "X Index axis"},
      {"gather_nd", "gather_nd", "X Index"},
      {"index_add", "index_add", "X Index AddValue"},
      {"index_put", "index_put", "x indices value", "", "out"},
      {"index_sample", "index_sample", "X Index"},
      {"index_select", "index_select", "X Index", "axis dim"},
      {"masked_select", "masked_select", "X Mask", "", "Y"},
      {"multiplex", "multiplex", "X Ids"},
      {"nonzero", "where_index", "Condition"},
      {"one_hot", "one_hot_v2", "X depth"},
      {"put_along_axis", "put_along_axis", "Input Index Value",
       "axis Axis reduce Reduce include_self Include_self", "Result"},
      {"repeat_interleave", "repeat_interleave", "X", "repeats Repeats axis dim"},
      {"repeat_interleave_with_tensor_index", "repeat_interleave", "X RepeatsTensor", "axis dim"},
      {"scatter", "scatter", "X Ids Updates"},
      {"scatter_nd_add", "scatter_nd_add", "X Index Updates"},
      {"take_along_axis", "take_along_axis", "Input Index", "axis Axis", "Result"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
