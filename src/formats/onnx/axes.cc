#include "formats/onnx/axes.h"

#include "formats/idioms.h"

namespace proa::core::onnx {

Axes::Axes(Site& op, size_t index) {
  const Value input = op.Optional(index);
  if (!input || input.constant() != nullptr) {
    known_ = op.IntsOrInput("axes", index);
    return;
  }
  const std::optional<int64_t> count = Product(input.shape()).constant();
  Require<UnsupportedError>(count && *count <= static_cast<int64_t>(kMaxRank),
                            "axes of type {} are not supported: their number must be fixed",
                            input.type());
  if (count != 0) computed_ = input;
}

int64_t Axes::size() const {
  return computed_ ? Product(computed_.shape()).offset() : std::ssize(known_);
}

void Axes::DefaultTo(std::vector<int64_t> axes) {
  if (empty()) known_ = std::move(axes);
}

Value Axes::PlacedAtRunTime(GraphBuilder& b, const Dims& listed, const Dims& all) const {
  return compose::PutSlices(b, b.FromSizes(all), compose::Reshaped(b, computed_, {size(), 1}),
                            b.FromSizes(listed));
}

Value Axes::Others(GraphBuilder& b, int64_t rank) const {
  const Value is_other = PlacedAtRunTime(b, Dims(size(), 0), Dims(rank, 1));
  return b.Apply(TruePositions{rank - size()}, {compose::CastTo(b, is_other, DType::kBool)});
}

Dims Axes::Placed(GraphBuilder& b, const Dims& listed, Dims all) const {
  Require(std::ssize(listed) == size(), "there are {} values for {} axes", listed.size(), size());
  if (computed_) {
    // Where the list can make no difference, the sizes stay known.
    const bool all_alike = listed == Dims(size(), listed[0]) && all == Dims(all.size(), listed[0]);
    return all_alike ? all : b.ToSizes(PlacedAtRunTime(b, listed, all));
  }
  for (size_t i = 0; i < known_.size(); ++i)
    all[NormalizeAxis(known_[i], std::ssize(all))] = listed[i];
  return all;
}

Value Axes::Squeezed(GraphBuilder& b, Value x) const {
  if (!computed_) return compose::Squeeze(b, x, known_);
  const Value shape = compose::TakeSlices(b, b.FromSizes(x.shape()), Others(b, x.rank()));
  return compose::Reshaped(b, x, b.ToSizes(shape));
}

Value Axes::Unsqueezed(GraphBuilder& b, Value x) const {
  if (!computed_) return compose::Unsqueeze(b, x, known_);
  const int64_t rank = x.rank() + size();
  const Value shape =
      compose::PutSlices(b, b.FromSizes(Dims(rank, 1)), Others(b, rank), b.FromSizes(x.shape()));
  return compose::Reshaped(b, x, b.ToSizes(shape));
}

Value Axes::Reduced(GraphBuilder& b, Value x, Reduction reduce) const {
  if (!computed_) return reduce(x, known_);
  // Each axis is split in two, one of which has size 1, and the second is reduced.
  const Dims is_listed = Placed(b, Dims(size(), 1), Dims(x.rank(), 0));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Dims shape = x.shape();
    shape[axis] = IfPositive(is_listed[axis], 1, x.dim(axis));
    shape.insert(shape.begin() + axis + 1, IfPositive(is_listed[axis], x.dim(axis), 1));
    x = compose::Squeeze(b, reduce(compose::Reshaped(b, x, shape), {axis + 1}), {axis + 1});
  }
  return x;
}

}  // namespace proa::core::onnx
