#include "ops/compose_boxes.h"

#include "ops/compose_indexing.h"
#include "ops/compose_pixels.h"

namespace proa::core::compose {

Detections Suppressed(GraphBuilder& b, const Nms& nms, Values operands) {
  const Values results = b.ApplyAll(nms, std::move(operands));
  const Value ends = results[2];
  const Value total =
      Sliced(b, Padded(b, ends, Pad::Mode::kConstant, {1}, {0}), 0, -1, kMaxAxisSize);
  const Dim count = b.sizes().RequireAtLeast(b.ToSizes(total)[0], 0, "the number of detections");
  const auto kept = [&](Value all) { return b.Apply(Slice{{{0, count}, {0, all.dim(1)}}}, {all}); };
  return {kept(results[0]), kept(results[1]), ends};
}

Value BoxGrid(GraphBuilder& b, Value xs, Value ys, Value corners) {
  const auto spread = [&](Value positions, const std::vector<float>& axis) {
    const Value mask = Tiled(b, Vector(b, axis), {FloorDiv(corners.dim(0), 2)});
    return Mul(b, Unsqueeze(b, positions, {1}), mask);
  };
  return Add(b, Unsqueeze(b, spread(ys, {0, 1}), {1}), Add(b, spread(xs, {1, 0}), corners));
}

Corners CornersOf(GraphBuilder& b, Value boxes) {
  const Values halves = Split(b, boxes, -1, {2, 2});
  return {halves[0], halves[1]};
}

Value ClippedBoxes(GraphBuilder& b, Value boxes, Value limit) {
  const Value lowered =
      b.Apply(Binary{Binary::Fn::kMin}, {boxes, Concatenate(b, {limit, limit}, -1)});
  return b.Apply(Unary::Relu(), {lowered});
}

}  // namespace proa::core::compose
