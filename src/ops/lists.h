#pragma once

#include <optional>

#include "ops/builder.h"

// Lists of tensors, composed from operators on plain tensors.
//
// A list is a value only while a graph is being built: converters pass it to these functions, and
// to no operator. As long as its length and the positions used are constants, it just remembers its
// items. Otherwise it is packed into two tensors, and its items must have one dtype and one rank.
//
// A negative position counts from the end. One outside the list fails the load or the run.

namespace proa::core::lists {

/// False for an empty value.
bool IsList(Value value);

Value Of(GraphBuilder& b, Values items);

Dim Length(Value list);
/// What all items share, with kVaries for the other sizes. Absent if the list never had one.
std::optional<TensorType> ItemType(Value list);

Value Item(GraphBuilder& b, Value list, const Dim& position);
/// The items from `start` up to `end`, as Python slices.
Value Sublist(GraphBuilder& b, Value list, const Dim& start, const Dim& end);

// For both of these, the position may be the length.
Value Inserted(GraphBuilder& b, Value list, const Dim& position, Value item);
Value Replaced(GraphBuilder& b, Value list, const Dim& position, Value item);
inline Value Appended(GraphBuilder& b, Value list, Value item) {
  return Inserted(b, list, Length(list), item);
}
Value Erased(GraphBuilder& b, Value list, const Dim& position);

/// Joins the items along a new axis.
Value Stacked(GraphBuilder& b, Value list, int64_t axis);
Value Concatenated(GraphBuilder& b, Value list, int64_t axis);
/// A vector of each item's size on an axis.
Value SizesOn(GraphBuilder& b, Value list, int64_t axis);

/// An item's number of elements and then its sizes, with zeros after them.
inline constexpr int64_t kShapeColumns = 1 + kMaxRank;

struct Packed {
  /// Those of all items, as one vector.
  Value elements;
  /// int64 [length, kShapeColumns].
  Value shapes;
};

/// An empty value stands for an empty list.
Packed Pack(GraphBuilder& b, Value list);
Value FromPacked(GraphBuilder& b, Packed packed, Dims item_shape);

}  // namespace proa::core::lists
