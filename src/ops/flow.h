#pragma once

#include "base/function_ref.h"
#include "ops/builder.h"

// Builds loops and branches at the end of a graph. The values that they pass may be tensors, lists
// (ops/lists.h), or empty for a variable that is not set.
//
// Where paths meet, a size that they disagree on becomes a symbol. Their ranks and dtypes must
// agree, with allowances for the placeholders that exporters write: a value that is not set, or is
// a constant of one element, is stretched to the other's type, and so is one element to another's.
// Within a loop, the first turn may change types freely.
//
// A callback may be called several times. All that an earlier call built is then gone.

namespace proa::core {

/// Builds one arm, and returns its results.
using ArmBuilder = FunctionRef<Values(bool condition)>;

/// The results of the arm that a condition of one element selects. A constant one selects at load.
/// An arm that no input could pass through fails only the runs that take it. So does the second of
/// two arms whose types do not agree, if the condition depends on sizes alone.
Values BuildBranch(GraphBuilder& b, Value condition, ArmBuilder arm);

struct TurnResult {
  /// Whether another turn follows.
  Value again;
  Values next;
};

/// Builds the body for a turn that counts from 0.
using BodyBuilder = FunctionRef<TurnResult(const Dim& turn, const Values& carried)>;

/// The carried values after the last turn. There is a first one only if `condition` holds.
Values BuildLoop(GraphBuilder& b, Value condition, const Values& initial, BodyBuilder body);

/// A loop of `count` turns, whose body returns the next values.
Values BuildCountedLoop(GraphBuilder& b, const Dim& count, const Values& initial,
                        FunctionRef<Values(const Dim& turn, const Values& carried)> body);

/// Applies `step` to the carried values and to a row of each sequence, for all rows. It gives that
/// many `results`: the next carried values, and then items. Returns the last of the former, and a
/// list of each of the latter.
Values BuildScan(GraphBuilder& b, const Values& initial, const Values& sequences, size_t results,
                 FunctionRef<Values(const Values& arguments)> step);

/// A boolean of rank 0.
Value IsBelow(GraphBuilder& b, const Dim& size, const Dim& limit);

}  // namespace proa::core
