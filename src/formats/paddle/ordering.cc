#include "formats/paddle/converters.h"
#include "formats/paddle/operands.h"

// Operators that rank elements.

namespace proa::core::paddle {
namespace {

/// For an operator that keeps its operand's shape, which OperandAndAxis changes at rank 0.
void SetRanked(Site& op, GraphBuilder& b, const compose::Ranked& ranked) {
  const bool is_scalar = op.Input("X").rank() == 0;
  op.SetOutput(is_scalar ? compose::Reshaped(b, ranked.values, {}) : ranked.values);
  op.SetOutput("Indices", is_scalar ? compose::Reshaped(b, ranked.indices, {}) : ranked.indices);
}

template <bool kLargest>
void ConvertArgExtreme(Site& op, GraphBuilder& b) {
  const auto [x, axis] = OperandAndAxis(op, b, "axis");
  const bool keeps = op.Flag("keepdims");
  Value position = (kLargest ? compose::ArgMax : compose::ArgMin)(b, x, axis, keeps, false);
  if (const int64_t rank = op.Input("X").rank(); keeps && rank != x.rank()) {
    position = compose::Reshaped(b, position, Dims(rank, 1));
  }
  op.SetOutput(compose::CastTo(b, position, IndexType(op)));
}

void ConvertArgsort(Site& op, GraphBuilder& b) {
  op.Ignore({"stable"});  // It always is.
  const auto [x, axis] = OperandAndAxis(op, b, "axis");
  SetRanked(op, b, compose::Sorted(b, x, axis, op.Flag("descending")));
}

void ConvertTopK(Site& op, GraphBuilder& b) {
  op.Ignore({"sorted"});  // Any order will do without it.
  const auto [x, axis] = OperandAndAxis(op, b, "axis");
  const Dims count = op.Sizes("k", {"K"});
  Require(count.size() == 1, "k must be one integer, got {}", Listed(count));
  SetRanked(op, b, compose::Top(b, x, count[0], axis, op.Flag("largest", true)));
}

void ConvertKthValue(Site& op, GraphBuilder& b) {
  const auto [x, axis] = OperandAndAxis(op, b, "axis");
  const int64_t k = op.Int("k", 1);
  compose::Ranked ranked = compose::Top(b, x, k, axis, false);
  for (Value* each : {&ranked.values, &ranked.indices}) {
    *each = compose::Sliced(b, *each, axis, k - 1, k);
    if (!op.Flag("keepdim")) *each = compose::Squeeze(b, *each, {axis});
  }
  SetRanked(op, b, ranked);
}

/// cummax and cummin. Of equal elements, the last is the one whose position is given.
template <Reduce::Fn kFn>
void ConvertRunningExtreme(Site& op, GraphBuilder& b) {
  const Value x = op.Input("x");
  const int64_t axis = op.Int("axis", -1);
  const Value extremes = compose::Cumulated(b, x, kFn, axis);
  const Value positions = compose::AlignToAxis(b, compose::Arange(b, x.dim(axis)), axis, x.rank());
  const Value records = compose::Select(b, compose::Compared(b, Compare::Fn::kEqual, x, extremes),
                                        positions, b.Scalar(0, DType::kInt64));
  const Value latest = compose::Cumulated(b, records, Reduce::Fn::kMax, axis);
  op.SetOutput("out", extremes);
  op.SetOutput("indices", compose::CastTo(b, latest, IndexType(op)));
}

/// A value's place is the number of elements that come before it.
void ConvertSearchSorted(Site& op, GraphBuilder& b) {
  Value sequence = op.Input("SortedSequence");
  if (sequence.rank() > 1) sequence = compose::Unsqueeze(b, sequence, {-2});
  Value values = compose::Unsqueeze(b, op.Input("Values"), {-1});
  if (values.dtype() != sequence.dtype()) {
    sequence = compose::CastTo(b, sequence, DType::kFloat64);
    values = compose::CastTo(b, values, DType::kFloat64);
  }
  const Value precedes = compose::Compared(
      b, op.Flag("right") ? Compare::Fn::kLessOrEqual : Compare::Fn::kLess, sequence, values);
  const DType dtype = op.Flag("out_int32") ? DType::kInt32 : DType::kInt64;
  op.SetOutput(
      compose::Reduced(b, compose::CastTo(b, precedes, dtype), Reduce::Fn::kSum, {-1}, false));
}

void ConvertUnique(Site& op, GraphBuilder& b) {
  op.Ignore({"return_counts", "return_index", "return_inverse"});  // Unused results cost nothing.
  const std::vector<int64_t> axes = op.Ints("axis");
  const Value x = axes.empty() ? compose::Flatten(b, op.Input("X"), 0, -1) : op.Input("X");
  const bool sorts = op.Flag("is_sorted") || op.IsPir();
  const compose::Distinct distinct = compose::Unique(b, x, axes.empty() ? 0 : axes[0], sorts);
  op.SetOutput(distinct.values);
  op.SetOutput("Indices", compose::CastTo(b, distinct.first, IndexType(op)));
  op.SetOutput("Index", compose::CastTo(b, distinct.inverse, IndexType(op)));
  op.SetOutput("Counts", compose::CastTo(b, distinct.counts, IndexType(op)));
}

}  // namespace

Family OrderingConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"arg_max", ConvertArgExtreme<true>},
      {"arg_min", ConvertArgExtreme<false>},
      {"argsort", ConvertArgsort},
      {"cummax", ConvertRunningExtreme<Reduce::Fn::kMax>},
      {"cummin", ConvertRunningExtreme<Reduce::Fn::kMin>},
      {"kthvalue", ConvertKthValue},
      {"searchsorted", ConvertSearchSorted},
      {"top_k", ConvertTopK},
      {"top_k_v2", ConvertTopK},
      {"unique", ConvertUnique},
  };
  return kTable;
}

Signatures OrderingSignatures() {
  static constexpr PirSignature kTable[] = {
      {"argmax", "arg_max", "X axis"},
      {"argmin", "arg_min", "X axis"},
      {"argsort", "argsort", "X", "", "Out Indices"},
      {"cummax", "cummax", "x", "", "out indices"},
      {"cummin", "cummin", "x", "", "out indices"},
      {"kthvalue", "kthvalue", "X", "", "Out Indices"},
      {"searchsorted", "searchsorted", "SortedSequence Values"},
      {"topk", "top_k_v2", "X k", "", "Out Indices"},
      {"unique", "unique", "X", "", "Out Indices Index Counts"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
