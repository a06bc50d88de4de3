#include "formats/onnx/heads.h"

#include "formats/idioms.h"

namespace proa::core::onnx {

Value SplitIntoHeads(GraphBuilder& b, Value x, int64_t heads) {
  Require(x.rank() == 3 && heads > 0, "cannot split {} into {} heads", x.type(), heads);
  const Dims shape = {x.dim(0), x.dim(1), heads, FloorDiv(x.dim(2), heads)};
  return compose::MoveAxis(b, compose::Reshaped(b, x, shape), 2, 1);
}

Value ByHead(Site& op, GraphBuilder& b, Value x, std::string_view count_attribute) {
  op.Ignore({count_attribute});
  return x.rank() == 4 ? x : SplitIntoHeads(b, x, op.Int(count_attribute));
}

Value Shared(GraphBuilder& b, Value x, const Dim& heads) {
  const Dims repeats = {1, 1, FloorDiv(heads, x.dim(1)), 1, 1};
  const Value copies = compose::Tiled(b, compose::Unsqueeze(b, x, {2}), repeats);
  return compose::Reshaped(b, copies, {x.dim(0), heads, x.dim(2), x.dim(3)});
}

Value Tempered(GraphBuilder& b, Value x, std::optional<float> scale, Value query) {
  if (scale) return idioms::Times(b, x, *scale);
  const Value size = compose::CastTo(b, b.FromSizes({query.dim(3)}), x.dtype());
  return compose::Div(b, x, compose::Mapped(b, Unary::Fn::kSqrt, size));
}

Value LaidOutLike(GraphBuilder& b, Value y, Value like) {
  if (like.rank() == 3) y = compose::Flatten(b, compose::MoveAxis(b, y, 1, 2), 2, 3);
  return b.Narrowed(y, like.dtype());
}

}  // namespace proa::core::onnx
