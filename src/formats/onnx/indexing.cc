#include "formats/onnx/converters.h"
#include "formats/onnx/operands.h"

// Operators that read, write or find elements by their positions.

namespace proa::core::onnx {
namespace {

void ConvertGather(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Take(b, op.Input(0), op.Input(1), op.Int("axis", 0)));
}

void ConvertGatherElements(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::TakeAlongAxis(b, op.Input(0), op.Input(1), op.Int("axis", 0)));
}

void ConvertGatherND(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::TakeSlices(b, op.Input(0), op.Input(1), op.Int("batch_dims", 0)));
}

/// `put(data, updates, merge)` scatters to the node's indices.
void Scatter(Site& op, GraphBuilder& b, FunctionRef<Value(Value, Value, Merge)> put) {
  const Value x = op.Input(0);
  const Value updates = op.Input(2);
  const std::string_view name =
      op.Choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  if (name != "mean") {
    const Merge merge = name == "none"  ? Merge::kReplace
                        : name == "add" ? Merge::kAdd
                        : name == "mul" ? Merge::kMul
                        : name == "min" ? Merge::kMin
                                        : Merge::kMax;
    return op.SetOutput(put(x, updates, merge));
  }
  // The sum may be beyond the dtype's range.
  const DType wide = IsFloat(x.dtype()) ? DType::kFloat64 : DType::kInt64;
  Require<UnsupportedError>(IsFloat(x.dtype()) || SizeOf(x.dtype()) < SizeOf(wide),
                            "reduction 'mean' is not supported for {}", x.dtype());
  const Value sums =
      put(compose::CastTo(b, x, wide), compose::CastTo(b, updates, wide), Merge::kAdd);
  const Value counts = put(compose::Fill(b, x.shape(), 1, wide),
                           compose::Fill(b, updates.shape(), 1, wide), Merge::kAdd);
  const Binary divide = {IsFloat(wide) ? Binary::Fn::kDiv : Binary::Fn::kFloorDiv};
  op.SetOutput(compose::CastTo(b, b.Apply(divide, {sums, counts}), x.dtype()));
}

void ConvertScatterElements(Site& op, GraphBuilder& b) {
  Scatter(op, b, [&](Value x, Value updates, Merge merge) {
    return compose::PutAlongAxis(b, x, op.Input(1), updates, op.Int("axis", 0), merge);
  });
}

void ConvertScatterND(Site& op, GraphBuilder& b) {
  Scatter(op, b, [&](Value x, Value updates, Merge merge) {
    return compose::PutSlices(b, x, op.Input(1), updates, merge);
  });
}

/// 0, 1, ... along one axis of `x`, in its rank.
Value PositionsAlong(GraphBuilder& b, Value x, int64_t axis) {
  return compose::AlignToAxis(b, compose::Arange(b, x.dim(axis)), axis, x.rank());
}

void ConvertTensorScatter(Site& op, GraphBuilder& b) {
  const Value cache = op.Input(0);
  const Value update = op.Input(1);
  const int64_t axis = op.Int("axis", -2);
  Value positions = PositionsAlong(b, update, axis);
  if (const Value starts = op.Optional(2)) {
    positions = compose::Add(b, positions, compose::AlignToAxis(b, starts, 0, update.rank()));
  }
  if (op.Choice("mode", {"linear", "circular"}) == "circular") {
    positions = b.Apply(Binary{Binary::Fn::kMod}, {positions, b.FromSizes({cache.dim(axis)})});
  }
  positions = b.Apply(Expand{update.shape()}, {positions});
  op.SetOutput(compose::PutAlongAxis(b, cache, positions, update, axis));
}

void ConvertReverseSequence(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  const int64_t axis = op.Int("time_axis", 0);
  const Value lengths = compose::AlignToAxis(b, op.Input(1), op.Int("batch_axis", 1), x.rank());
  const Value steps = PositionsAlong(b, x, axis);
  const Value positions =
      compose::Select(b, compose::Compared(b, Compare::Fn::kLess, steps, lengths),
                      compose::Sub(b, idioms::Plus(b, lengths, -1), steps), steps);
  op.SetOutput(compose::TakeAlongAxis(b, x, b.Apply(Expand{x.shape()}, {positions}), axis));
}

void ConvertTrilu(Site& op, GraphBuilder& b) {
  const Value diagonal = op.Optional(1);
  op.SetOutput(compose::Triangle(b, op.Input(0), op.Flag("upper", true),
                                 diagonal ? OneSize(b, diagonal) : 0));
}

void ConvertOneHot(Site& op, GraphBuilder& b) {
  const Dim depth = OneSize(b, compose::CastTo(b, op.Input(1), DType::kInt64));
  Value indices = compose::CastTo(b, op.Input(0), DType::kInt64);
  const Value wrapped = compose::Add(b, indices, b.FromSizes({depth}, DType::kInt64, Shape{}));
  indices =
      compose::Select(b, compose::Compared(b, Compare::Fn::kLess, indices, 0), wrapped, indices);
  const Values off_and_on = compose::Split(b, op.Input(2), 0, {1, 1});
  op.SetOutput(compose::Select(b, compose::OneHot(b, indices, depth, op.Int("axis", -1)),
                               off_and_on[1], off_and_on[0]));
}

void ConvertNonZero(Site& op, GraphBuilder& b) {
  op.SetOutput(idioms::MatrixTransposed(b, compose::NonZero(b, op.Input(0))));
}

/// The first input, as a vector if the node names no axis.
Value FlatWithoutAxis(Site& op, GraphBuilder& b) {
  return op.Has("axis") ? op.Input(0) : compose::Flatten(b, op.Input(0), 0, -1);
}

void ConvertCompress(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Compressed(b, FlatWithoutAxis(op, b), op.Input(1), op.Int("axis", 0)));
}

void ConvertUnique(Site& op, GraphBuilder& b) {
  const compose::Distinct distinct =
      compose::Unique(b, FlatWithoutAxis(op, b), op.Int("axis", 0), op.Flag("sorted", true));
  op.SetOutput(0, distinct.values);
  op.SetOutput(1, distinct.first);
  op.SetOutput(2, distinct.inverse);
  op.SetOutput(3, distinct.counts);
}

template <Value (*kFind)(GraphBuilder&, Value, int64_t, bool, bool)>
void ConvertArgExtreme(Site& op, GraphBuilder& b) {
  op.SetOutput(kFind(b, op.Input(0), op.Int("axis", 0), op.Flag("keepdims", true),
                     op.Flag("select_last_index")));
}

void ConvertTopK(Site& op, GraphBuilder& b) {
  op.Ignore({"sorted"});  // It only allows another order.
  const Dim count = op.opset() < 10 ? op.Int("k") : OneSize(b, op.Input(1));
  const auto [values, indices] =
      compose::Top(b, op.Input(0), count, op.Int("axis", -1), op.Flag("largest", true));
  op.SetOutput(0, values);
  op.SetOutput(1, indices);
}

}  // namespace

Family IndexingConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"ArgMax", ConvertArgExtreme<compose::ArgMax>},
      {"ArgMin", ConvertArgExtreme<compose::ArgMin>},
      {"Compress", ConvertCompress},
      {"Gather", ConvertGather},
      {"GatherElements", ConvertGatherElements},
      {"GatherND", ConvertGatherND},
      {"NonZero", ConvertNonZero},
      {"OneHot", ConvertOneHot},
      {"ReverseSequence", ConvertReverseSequence},
      {"Scatter", ConvertScatterElements},
      {"ScatterElements", ConvertScatterElements},
      {"ScatterND", ConvertScatterND},
      {"TensorScatter", ConvertTensorScatter},
      {"TopK", ConvertTopK},
      {"Trilu", ConvertTrilu},
      {"Unique", ConvertUnique},
  };
  return kTable;
}

}  // namespace proa::core::onnx
