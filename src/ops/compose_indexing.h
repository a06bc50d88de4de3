#pragma once

#include "ops/compose.h"
#include "ops/indexing.h"
#include "ops/padding.h"
#include "ops/sources.h"

// Operations on positions, composed from the operator set. Axes may be negative, indices may be of
// any integer dtype, and positions that are returned are int64.

namespace proa::core::compose {

/// 0, 1, ..., count - 1.
Value Arange(GraphBuilder& b, const Dim& count, DType dtype = DType::kInt64);
/// From `start` up to, but not including, `end`. The three have one element each, and one dtype.
Value Arange(GraphBuilder& b, Value start, Value end, Value step);
/// Booleans, with a new axis of size `depth` that is true at each index. One that is outside
/// [0, depth) gives all false.
Value OneHot(GraphBuilder& b, Value indices, const Dim& depth, int64_t axis = -1);
/// int64 [rows, columns]: how far each position lies to the right of the main diagonal.
Value DiagonalOffsets(GraphBuilder& b, const Dim& rows, const Dim& columns);
/// Keeps each matrix's upper or lower triangle from a diagonal on, and zeroes the rest.
Value Triangle(GraphBuilder& b, Value x, bool upper, const Dim& diagonal = 0);
/// The elements whose positions on two axes are the same, along a new last axis.
Value Diagonal(GraphBuilder& b, Value x, int64_t first_axis, int64_t second_axis);

/// One count per axis.
Value Tiled(GraphBuilder& b, Value x, const Dims& repeats);
Value Flipped(GraphBuilder& b, Value x, int64_t axis);
/// One amount per axis. Negative ones cut.
Value Padded(GraphBuilder& b, Value x, Pad::Mode mode, const Dims& before, const Dims& after,
             Value value = {});

/// Gather, GatherElements and GatherSlices.
Value Take(GraphBuilder& b, Value x, Value indices, int64_t axis);
Value TakeAlongAxis(GraphBuilder& b, Value x, Value indices, int64_t axis);
Value TakeSlices(GraphBuilder& b, Value x, Value indices, int64_t batch_axes = 0);
/// ScatterElements and ScatterSlices.
Value PutAlongAxis(GraphBuilder& b, Value x, Value indices, Value updates, int64_t axis,
                   Merge merge = Merge::kReplace);
Value PutSlices(GraphBuilder& b, Value x, Value indices, Value updates,
                Merge merge = Merge::kReplace);

/// The positions of the elements that are not zero, as [count, rank].
Value NonZero(GraphBuilder& b, Value x);
/// The slices along `axis` for which the vector `keep` is not zero.
Value Compressed(GraphBuilder& b, Value x, Value keep, int64_t axis);

/// `last` makes the last of equal elements win.
Value ArgMax(GraphBuilder& b, Value x, int64_t axis, bool keep_axis, bool last = false);
Value ArgMin(GraphBuilder& b, Value x, int64_t axis, bool keep_axis, bool last = false);

struct Ranked {
  Value values;
  Value indices;
};

/// Both are stable.
Ranked Top(GraphBuilder& b, Value x, const Dim& count, int64_t axis, bool largest = true);
Ranked Sorted(GraphBuilder& b, Value x, int64_t axis, bool descending = false);

struct Distinct {
  Value values;
  /// For each of those, where it first occurs and how often.
  Value first;
  Value counts;
  /// For each slice of the operand, its position in `values`.
  Value inverse;
};

/// The different slices along an axis: ascending, or else in the order of their first occurrence.
Distinct Unique(GraphBuilder& b, Value x, int64_t axis, bool ascending = true);

}  // namespace proa::core::compose
