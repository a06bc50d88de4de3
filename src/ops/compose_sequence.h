#pragma once

#include "ops/compose.h"
#include "ops/recurrent.h"

// Operations on ragged tensors, composed from the operator set. Ends, lengths and row numbers are
// int64 vectors.

namespace proa::core::compose {

/// A tensor with one level of sequences.
struct Ragged {
  Value rows;
  Value ends;
};

Value StartsOf(GraphBuilder& b, Value ends);
Value LengthsOf(GraphBuilder& b, Value ends);
/// The lengths may be of any integer dtype and shape.
Value EndsOf(GraphBuilder& b, Value lengths);
/// The ends of `count` sequences of one length.
Value EvenEnds(GraphBuilder& b, const Dim& count, const Dim& length);
// These two depend on data, so a run learns them when it gets here. Both are 0 for no lengths.
Dim TotalOf(GraphBuilder& b, Value lengths);
Dim LongestOf(GraphBuilder& b, Value lengths);

/// For each row, the number of its sequence and its position in that.
struct RowPlaces {
  Value sequence;
  Value position;
};

RowPlaces PlacesOf(GraphBuilder& b, Value ends, const Dim& rows);

/// Some rows of `x`. A number out of range is an InputError.
Value Rows(GraphBuilder& b, Value x, Value rows);
/// The rows where `keep` holds, and elsewhere `filler`, which broadcasts to one row.
Value RowsOr(GraphBuilder& b, Value x, Value rows, Value keep, Value filler);
/// Sequence i of the result is `lengths[i]` rows of `x` from row `starts[i]` on.
Ragged Excerpts(GraphBuilder& b, Value x, Value starts, Value lengths);
Value ReversedSequences(GraphBuilder& b, const Ragged& x);

/// [B, length, ...]. A longer sequence is cut.
Value PaddedTo(GraphBuilder& b, const Ragged& x, const Dim& length, Value filler);
/// The inverse, for [B, T, ...].
Ragged Unpadded(GraphBuilder& b, Value x, Value lengths);

/// The operands of Viterbi that describe the tags.
struct TagScores {
  Value transitions;
  Value first;
  Value last;
};

struct Paths {
  Value scores;
  Value tags;
};

/// Viterbi for emissions [B, T, K]. The tags are [B, T], and 0 past a sequence's length.
Paths BestPaddedPaths(GraphBuilder& b, Value emissions, const TagScores& scores, Value lengths);

/// A whole recurrent layer.
struct RecurrentLayer {
  Recurrent op;
  /// [D, G * H, input width] and [D, G * H, H].
  Value input_weights;
  Value recurrent_weights;
  // The rest are optional. The biases are [D, G * H].
  Value input_bias = {};
  Value recurrent_bias = {};
  Value hidden = {};
  Value cell = {};
  Value lengths = {};
  Value peepholes = {};
};

/// The results of Recurrent, after the products of the input.
Values ApplyRecurrent(GraphBuilder& b, Value x, const RecurrentLayer& layer);

}  // namespace proa::core::compose
