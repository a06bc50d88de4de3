#include "ops/compose_sequence.h"

#include "ops/compose_indexing.h"
#include "ops/compose_math.h"
#include "ops/viterbi.h"

namespace proa::core::compose {
namespace {

Value AsLengths(GraphBuilder& b, Value lengths) {
  Require(IsInteger(lengths.dtype()), "lengths must be integers, but are {}", lengths.type());
  return Reshaped(b, CastTo(b, lengths, DType::kInt64), {Product(lengths.shape())});
}

Value AfterZero(GraphBuilder& b, Value vector) {
  return Concatenate(b, {Fill(b, {1}, 0, DType::kInt64), vector}, 0);
}

Dim ReducedToSize(GraphBuilder& b, Value lengths, Reduce::Fn fn, std::string_view subject) {
  const Value reduced = Reduced(b, AfterZero(b, AsLengths(b, lengths)), fn, {0}, true);
  return b.sizes().RequireAtLeast(b.ToSizes(reduced)[0], 0, subject);
}

}  // namespace

Value StartsOf(GraphBuilder& b, Value ends) {
  return b.Apply(Slice{{{0, ends.dim(0)}}}, {AfterZero(b, ends)});
}

Value LengthsOf(GraphBuilder& b, Value ends) { return Sub(b, ends, StartsOf(b, ends)); }

Value EndsOf(GraphBuilder& b, Value lengths) {
  return Cumulated(b, AsLengths(b, lengths), Reduce::Fn::kSum, 0);
}

Value EvenEnds(GraphBuilder& b, const Dim& count, const Dim& length) {
  return Mul(b, Add(b, Arange(b, count), b.Scalar(1, DType::kInt64)), b.FromSizes({length}));
}

Dim TotalOf(GraphBuilder& b, Value lengths) {
  return ReducedToSize(b, lengths, Reduce::Fn::kSum, "the sum of the lengths");
}

Dim LongestOf(GraphBuilder& b, Value lengths) {
  return ReducedToSize(b, lengths, Reduce::Fn::kMax, "the longest length");
}

RowPlaces PlacesOf(GraphBuilder& b, Value ends, const Dim& rows) {
  const Value sequence = b.Apply(SequenceIds{rows}, {ends});
  return {sequence, Sub(b, Arange(b, rows), Rows(b, StartsOf(b, ends), sequence))};
}

Value Rows(GraphBuilder& b, Value x, Value rows) {
  return b.Apply(Gather{.wraps = false}, {x, rows});
}

Value RowsOr(GraphBuilder& b, Value x, Value rows, Value keep, Value filler) {
  const Dim count = x.dim(0);
  Dims one_row = x.shape();
  one_row[0] = 1;
  b.sizes().RequireBroadcastsTo(filler.shape(), one_row);
  const Value extended = Concatenate(b, {x, b.Apply(Expand{one_row}, {filler})}, 0);
  return Rows(b, extended, Select(b, keep, rows, b.FromSizes({count})));
}

Ragged Excerpts(GraphBuilder& b, Value x, Value starts, Value lengths) {
  const Value ends = EndsOf(b, lengths);
  const RowPlaces places = PlacesOf(b, ends, TotalOf(b, lengths));
  return {Rows(b, x, Add(b, Rows(b, starts, places.sequence), places.position)), ends};
}

Value ReversedSequences(GraphBuilder& b, const Ragged& x) {
  const RowPlaces places = PlacesOf(b, x.ends, x.rows.dim(0));
  const Value lasts = Sub(b, x.ends, b.Scalar(1, DType::kInt64));
  return Rows(b, x.rows, Sub(b, Rows(b, lasts, places.sequence), places.position));
}

Value PaddedTo(GraphBuilder& b, const Ragged& x, const Dim& length, Value filler) {
  const Value rows = Add(b, Unsqueeze(b, StartsOf(b, x.ends), {1}), Arange(b, length));
  const Value keep = Compared(b, Compare::Fn::kLess, rows, Unsqueeze(b, x.ends, {1}));
  return RowsOr(b, x.rows, rows, keep, filler);
}

Ragged Unpadded(GraphBuilder& b, Value x, Value lengths) {
  Require(x.rank() >= 2, "a padded batch must have at least 2 axes, got {}", x.type());
  lengths = AsLengths(b, lengths);
  b.sizes().RequireEqual(lengths.dim(0), x.dim(0), "the number of lengths");
  b.sizes().RequireAtLeast(x.dim(1), LongestOf(b, lengths), "the padded length");
  return Excerpts(b, Flatten(b, x, 0, 1), StartsOf(b, EvenEnds(b, x.dim(0), x.dim(1))), lengths);
}

Paths BestPaddedPaths(GraphBuilder& b, Value emissions, const TagScores& scores, Value lengths) {
  const auto [rows, ends] = Unpadded(b, emissions, lengths);
  const Values paths =
      b.ApplyAll(Viterbi{}, {rows, scores.transitions, scores.first, scores.last, ends});
  return {paths[0], PaddedTo(b, {paths[1], ends}, emissions.dim(1), b.Scalar(0, DType::kInt64))};
}

Values ApplyRecurrent(GraphBuilder& b, Value x, const RecurrentLayer& layer) {
  Require(layer.input_weights.rank() == 3 && layer.recurrent_weights.rank() == 3,
          "the weights must have 3 axes, got {} and {}", layer.input_weights.type(),
          layer.recurrent_weights.type());
  Value products = MatrixProduct(b, x, MoveAxis(b, Flatten(b, layer.input_weights, 0, 1), 0, 1));
  Value extra = layer.peepholes;
  Value recurrent_bias = layer.recurrent_bias;
  if (recurrent_bias && layer.op.cell == Recurrent::Cell::kGru) {
    // The reset gate scales the candidate's share, so that cannot join the input's.
    const Dim units = layer.recurrent_weights.dim(2);
    Values parts = Split(b, recurrent_bias, 1, Dims(3, units));
    Value& candidate = parts.at(layer.op.PlaceOf(2));
    extra = candidate;
    candidate = Fill(b, extra.shape(), 0, extra.dtype());
    recurrent_bias = Concatenate(b, std::move(parts), 1);
  }
  for (const Value bias : {layer.input_bias, recurrent_bias}) {
    if (bias) products = Add(b, products, Flatten(b, bias, 0, 1));
  }
  return b.ApplyAll(layer.op,
                    {products, MoveAxis(b, layer.recurrent_weights, 1, 2), layer.hidden, layer.cell,
                     layer.lengths ? AsLengths(b, layer.lengths) : Value(), extra});
}

}  // namespace proa::core::compose
