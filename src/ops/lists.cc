#include "ops/lists.h"

#include <algorithm>

#include "ops/compose.h"
#include "ops/control.h"
#include "ops/flow.h"

namespace proa::core::lists {
namespace {

/// Holds a list's tensors as its operands. Nothing reads its output, so it never runs.
struct List {
  static constexpr std::string_view kName = "List";

  /// Whether the operands are the two of a Packed, and not the items.
  bool packed = false;
  Dims item_shape = {};

  TensorType Infer(const Operands&) const { return {}; }
  void Reference(const Call&) const {}
  void Visit(Fields&) {}
};

Value Hold(GraphBuilder& b, List list, Values operands) {
  Graph& graph = b.graph();
  return graph.AddNode(graph.nodes().end(), std::move(list), std::move(operands), {{.shape = {0}}})
      .outputs[0];
}

/// Null if the list is packed.
const Values* ItemsOf(Value list) {
  if (!IsList(list)) Fail("a list is needed, but {} is given", list.type());
  return ProducedBy<List>(list)->packed ? nullptr : &list.producer()->inputs;
}

bool IsUniform(const Dims& shape) { return std::ranges::count(shape, Dim(kVaries)) == 0; }

TensorType Shared(std::optional<TensorType> type, const TensorType& item) {
  if (!type) return item;
  Require<UnsupportedError>(type->dtype == item.dtype && type->shape.size() == item.shape.size(),
                            "a list that varies at run time cannot hold both {} and {}", *type,
                            item);
  for (size_t axis = 0; axis < item.shape.size(); ++axis) {
    if (type->shape[axis] != item.shape[axis]) type->shape[axis] = kVaries;
  }
  return *std::move(type);
}

TensorType RequireItemType(Value list) {
  std::optional<TensorType> type = ItemType(list);
  Require(type.has_value(), "the list is empty");
  return *std::move(type);
}

Packed PackItems(GraphBuilder& b, const Values& items, DType dtype) {
  Values vectors;
  Dims shapes;
  for (const Value item : items) {
    shapes.push_back(Product(item.shape()));
    vectors.push_back(compose::Reshaped(b, item, {shapes.back()}));
    shapes.insert(shapes.end(), item.shape().begin(), item.shape().end());
    shapes.resize(vectors.size() * kShapeColumns);
  }
  return {items.empty() ? compose::Fill(b, {0}, 0, dtype) : compose::Concatenate(b, vectors, 0),
          b.FromSizes(std::move(shapes), DType::kInt64, Shape{std::ssize(items), kShapeColumns})};
}

Value Rows(GraphBuilder& b, Value x, const Dim& begin, const Dim& count) {
  Slice slice;
  for (const Dim& size : x.shape()) slice.axes.push_back({0, size});
  slice.axes[0] = {begin, count};
  return b.Apply(std::move(slice), {x});
}

/// The sums or maxima of the columns of some rows of shapes. They are 0 if there is no row.
Dims Summary(GraphBuilder& b, Value shapes, Reduce::Fn fn) {
  const Value zeros = compose::Fill(b, {1, kShapeColumns}, 0, DType::kInt64);
  Dims sizes =
      b.ToSizes(compose::Reduced(b, compose::Concatenate(b, {zeros, shapes}, 0), fn, {0}, false));
  for (Dim& size : sizes) size = b.sizes().RequireAtLeast(size, 0, "a size");
  return sizes;
}

/// The number of elements in `count` items from `begin` on.
Dim ElementsIn(GraphBuilder& b, const Packed& packed, const Dims& item_shape, const Dim& begin,
               const Dim& count) {
  if (count == 0) return 0;
  if (count == packed.shapes.dim(0)) return packed.elements.dim(0);
  if (IsUniform(item_shape)) return count * Product(item_shape);
  return Summary(b, Rows(b, packed.shapes, begin, count), Reduce::Fn::kSum)[0];
}

/// `item_shape`, with each size that varies replaced by its largest among some rows of shapes.
Dims Largest(GraphBuilder& b, Value shapes, Dims item_shape) {
  if (IsUniform(item_shape)) return item_shape;
  const Dims largest = Summary(b, shapes, Reduce::Fn::kMax);
  for (size_t axis = 0; axis < item_shape.size(); ++axis) {
    if (item_shape[axis] == kVaries) item_shape[axis] = largest[1 + axis];
  }
  return item_shape;
}

/// Counts `position` from the start, and requires that `following` items lie at or after it.
Dim Checked(GraphBuilder& b, Value list, const Dim& position, int64_t following) {
  const Dim length = Length(list);
  const Dim index = b.sizes().RequireAtLeast(IfPositive(position + 1, position, position + length),
                                             0, "a position in a list");
  b.sizes().RequireAtLeast(length, index + following, "the length of the list");
  return index;
}

/// Replaces `count` items from `begin` on by `added`.
Value Spliced(GraphBuilder& b, Value list, const Dim& begin, const Dim& count,
              const Values& added) {
  Require(std::ranges::none_of(added, IsList), "a list cannot hold a list");
  if (const Values* old = ItemsOf(list); old != nullptr && begin.constant() && count.constant()) {
    Values items = *old;
    const auto first = items.begin() + begin.offset();
    items.insert(items.erase(first, first + count.offset()), added.begin(), added.end());
    return Of(b, std::move(items));
  }
  std::optional<TensorType> type = ItemType(list);
  const Dims old_shape = type.value_or(TensorType()).shape;
  for (const Value item : added) type = Shared(type, item.type());
  Require(type.has_value(), "the list is empty");
  const Packed old = Pack(b, list);
  const Packed fresh = PackItems(b, added, type->dtype);
  const Splice on_elements = {ElementsIn(b, old, old_shape, 0, begin),
                              ElementsIn(b, old, old_shape, begin, count)};
  return FromPacked(
      b,
      {b.Apply(on_elements, {compose::CastTo(b, old.elements, type->dtype), fresh.elements}),
       b.Apply(Splice{begin, count}, {old.shapes, fresh.shapes})},
      type->shape);
}

}  // namespace

bool IsList(Value value) { return value && ProducedBy<List>(value) != nullptr; }

Value Of(GraphBuilder& b, Values items) {
  Require(std::ranges::none_of(items, IsList), "a list cannot hold a list");
  return Hold(b, {}, std::move(items));
}

Value FromPacked(GraphBuilder& b, Packed packed, Dims item_shape) {
  return Hold(b, {true, std::move(item_shape)}, {packed.elements, packed.shapes});
}

Packed Pack(GraphBuilder& b, Value list) {
  if (!list) return PackItems(b, {}, DType::kFloat32);
  const Values* items = ItemsOf(list);
  if (items == nullptr) return {OperandOf(list, 0), OperandOf(list, 1)};
  return PackItems(b, *items, ItemType(list).value_or(TensorType()).dtype);
}

Dim Length(Value list) {
  const Values* items = ItemsOf(list);
  return items != nullptr ? std::ssize(*items) : OperandOf(list, 1).dim(0);
}

std::optional<TensorType> ItemType(Value list) {
  const Values* items = ItemsOf(list);
  if (items == nullptr) {
    return TensorType{OperandOf(list).dtype(), ProducedBy<List>(list)->item_shape};
  }
  std::optional<TensorType> type;
  for (const Value item : *items) type = Shared(type, item.type());
  return type;
}

Value Item(GraphBuilder& b, Value list, const Dim& position) {
  const Dim index = Checked(b, list, position, 1);
  if (const Values* items = ItemsOf(list); items != nullptr && index.constant()) {
    return (*items)[index.offset()];
  }
  const Dims item_shape = RequireItemType(list).shape;
  const Packed packed = Pack(b, list);
  Dims shape = Largest(b, Rows(b, packed.shapes, index, 1), item_shape);
  const Dim first = ElementsIn(b, packed, item_shape, 0, index);
  const Value elements = Rows(b, packed.elements, first, Product(shape));
  return compose::Reshaped(b, elements, std::move(shape));
}

Value Sublist(GraphBuilder& b, Value list, const Dim& start, const Dim& end) {
  const Dim length = Length(list);
  const auto clamped = [&](const Dim& bound) {
    return IfPositive(bound + 1, Min(bound, length), Max(bound + length, 0));
  };
  const Dim first = clamped(start);
  const Dim last = Max(clamped(end), first);
  return Spliced(b, Spliced(b, list, last, length - last, {}), 0, first, {});
}

Value Inserted(GraphBuilder& b, Value list, const Dim& position, Value item) {
  return Spliced(b, list, Checked(b, list, position, 0), 0, {item});
}

Value Replaced(GraphBuilder& b, Value list, const Dim& position, Value item) {
  const Dim index = Checked(b, list, position, 0);
  return Spliced(b, list, index, Length(list) == 0 ? 0 : Min(Length(list) - index, 1), {item});
}

Value Erased(GraphBuilder& b, Value list, const Dim& position) {
  return Spliced(b, list, Checked(b, list, position, 1), 1, {});
}

Value Stacked(GraphBuilder& b, Value list, int64_t axis) {
  const Dims item_shape = RequireItemType(list).shape;
  if (const Values* items = ItemsOf(list)) return compose::Stack(b, *items, axis);
  const Packed packed = Pack(b, list);
  // The elements fill this shape only if no item is smaller than another.
  Dims shape = Largest(b, packed.shapes, item_shape);
  shape.insert(shape.begin(), Length(list));
  return compose::MoveAxis(b, compose::Reshaped(b, packed.elements, std::move(shape)), 0, axis);
}

Value Concatenated(GraphBuilder& b, Value list, int64_t axis) {
  const TensorType item = RequireItemType(list);
  if (const Values* items = ItemsOf(list)) return compose::Concatenate(b, *items, axis);
  axis = NormalizeAxis(axis, std::ssize(item.shape));
  if (item.shape[axis] != kVaries) {
    return compose::Flatten(b, Stacked(b, list, axis), axis, axis + 1);
  }
  Dims shape = item.shape;
  shape[axis] = 0;
  const Value nothing = compose::Fill(b, Largest(b, Pack(b, list).shapes, shape), 0, item.dtype);
  const auto append = [&](const Dim& turn, const Values& joined) {
    const Value rows = compose::MoveAxis(b, Item(b, list, turn), axis, 0);
    return Values{b.Apply(Splice{joined[0].dim(0), 0}, {joined[0], rows})};
  };
  const Value joined =
      BuildCountedLoop(b, Length(list), {compose::MoveAxis(b, nothing, axis, 0)}, append)[0];
  return compose::MoveAxis(b, joined, 0, axis);
}

Value SizesOn(GraphBuilder& b, Value list, int64_t axis) {
  const int64_t column = 1 + NormalizeAxis(axis, std::ssize(RequireItemType(list).shape));
  const Value sizes = compose::Sliced(b, Pack(b, list).shapes, 1, column, column + 1);
  return compose::Reshaped(b, sizes, {Length(list)});
}

}  // namespace proa::core::lists
