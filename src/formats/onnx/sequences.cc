#include "formats/onnx/converters.h"
#include "ops/flow.h"
#include "ops/lists.h"

// Sequences, and optional values that are known at load to be there or not.

namespace proa::core::onnx {
namespace {

/// A longer sequence is better built by a loop than by a node for each item.
constexpr int64_t kMaxUnrolledItems = 256;

Dim AsSize(GraphBuilder& b, Value x) { return b.ToSizes(compose::Reshaped(b, x, {}))[0]; }

Dim SizeOr(Site& op, GraphBuilder& b, size_t index, const Dim& fallback) {
  return op.Optional(index) ? AsSize(b, op.Input(index)) : fallback;
}

void ConvertSequenceEmpty(Site& op, GraphBuilder& b) {
  op.Ignore({"dtype"});  // The first item settles it.
  op.SetOutput(lists::Of(b, {}));
}

void ConvertSequenceConstruct(Site& op, GraphBuilder& b) {
  op.SetOutput(lists::Of(b, op.AllInputs()));
}

void ConvertSequenceLength(Site& op, GraphBuilder& b) {
  op.SetOutput(b.FromSizes({lists::Length(op.Input(0))}, DType::kInt64, Shape()));
}

void ConvertSequenceAt(Site& op, GraphBuilder& b) {
  op.SetOutput(lists::Item(b, op.Input(0), AsSize(b, op.Input(1))));
}

void ConvertSequenceInsert(Site& op, GraphBuilder& b) {
  const Value list = op.Input(0);
  op.SetOutput(lists::Inserted(b, list, SizeOr(op, b, 2, lists::Length(list)), op.Input(1)));
}

void ConvertSequenceErase(Site& op, GraphBuilder& b) {
  op.SetOutput(lists::Erased(b, op.Input(0), SizeOr(op, b, 1, -1)));
}

void ConvertConcatFromSequence(Site& op, GraphBuilder& b) {
  const int64_t axis = op.Int("axis");
  op.SetOutput(op.Flag("new_axis") ? lists::Stacked(b, op.Input(0), axis)
                                   : lists::Concatenated(b, op.Input(0), axis));
}

void ConvertSplitToSequence(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  const Value split = op.Optional(1);
  const int64_t axis = NormalizeAxis(op.Int("axis", 0), x.rank());
  const bool keeps_axis = op.Flag("keepdims", true) || split;
  if (split && split.rank() > 0) {
    return op.SetOutput(lists::Of(b, compose::Split(b, x, axis, b.ToSizes(split))));
  }
  const Dim size = b.sizes().RequireAtLeast(SizeOr(op, b, 1, 1), 1, "the size of a piece");
  const Dim count = CeilDiv(x.dim(axis), size);
  const auto append_piece = [&](const Dim& index, const Values& list) {
    Slice slice;
    for (const Dim& whole : x.shape()) slice.axes.push_back({0, whole});
    slice.axes[axis] = {index * size, size == 1 ? 1 : Min(size, x.dim(axis) - index * size)};
    const Value piece = b.Apply(std::move(slice), {x});
    return Values{
        lists::Appended(b, list[0], keeps_axis ? piece : compose::Squeeze(b, piece, {axis}))};
  };
  Values list = {lists::Of(b, {})};
  if (count.constant() && count.offset() <= kMaxUnrolledItems) {
    for (int64_t index = 0; index < count.offset(); ++index) list = append_piece(index, list);
  } else {
    list = BuildCountedLoop(b, count, list, append_piece);
  }
  op.SetOutput(list[0]);
}

void ConvertOptional(Site& op, GraphBuilder&) {
  op.Ignore({"type"});
  Require<UnsupportedError>(static_cast<bool>(op.Optional(0)), "an empty value is not supported");
  op.SetOutput(op.Input(0));
}

void ConvertOptionalHasElement(Site& op, GraphBuilder& b) {
  op.SetOutput(b.Scalar(op.Optional(0) ? 1 : 0, DType::kBool));
}

}  // namespace

Family SequenceConverters() {
  static constexpr Converter<Site> kConverters[] = {
      {"ConcatFromSequence", ConvertConcatFromSequence},
      {"Optional", ConvertOptional},
      {"OptionalGetElement", ConvertOptional},
      {"OptionalHasElement", ConvertOptionalHasElement},
      {"SequenceAt", ConvertSequenceAt},
      {"SequenceConstruct", ConvertSequenceConstruct},
      {"SequenceEmpty", ConvertSequenceEmpty},
      {"SequenceErase", ConvertSequenceErase},
      {"SequenceInsert", ConvertSequenceInsert},
      {"SequenceLength", ConvertSequenceLength},
      {"SplitToSequence", ConvertSplitToSequence},
  };
  return kConverters;
}

bool TakesSequence(std::string_view type, size_t input) {
  if (type == "Loop") return input >= 2;
  if (type == "SequenceMap") return true;
  return input == 0 && type != "SequenceConstruct" &&
         (type == "Identity" || type == "ConcatFromSequence" || type.starts_with("Optional") ||
          type.starts_with("Sequence"));
}

}  // namespace proa::core::onnx
