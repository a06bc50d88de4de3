#include "ops/compose_broadcasting.h"

namespace proa::core::compose {

Value Stretched(GraphBuilder& b, Value x, const Dims& shape) {
  while (x.rank() > std::ssize(shape)) x = Squeeze(b, x, {0});
  if (x.shape() == shape) return x;
  b.sizes().RequireBroadcastsTo(x.shape(), shape);
  return Reshaped(b, b.Apply(Expand{shape}, {x}), shape);
}

Values BroadcastTogether(GraphBuilder& b, Values operands) {
  Dims shape;
  for (const Value operand : operands) shape = b.sizes().Broadcast(shape, operand.shape());
  for (Value& operand : operands) operand = Stretched(b, operand, shape);
  return operands;
}

Values Grid(GraphBuilder& b, Values vectors) {
  const int64_t rank = std::ssize(vectors);
  for (int64_t axis = 0; axis < rank; ++axis) {
    vectors[axis] = AlignToAxis(b, Flatten(b, vectors[axis], 0, -1), axis, rank);
  }
  return BroadcastTogether(b, std::move(vectors));
}

Value EachRepeated(GraphBuilder& b, Value x, int64_t axis, const Dim& count) {
  if (count == 1) return x;
  axis = NormalizeAxis(axis, x.rank());
  Dims spread = x.shape();
  spread.insert(spread.begin() + axis + 1, count);
  return Flatten(b, Stretched(b, Unsqueeze(b, x, {axis + 1}), spread), axis, axis + 1);
}

}  // namespace proa::core::compose
