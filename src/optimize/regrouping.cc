// Transposes that a reshape keeps apart, since it regroups axes that were not adjacent before them.
// Seen as transposes of finer axes, they can still be merged or moved.

#include <algorithm>
#include "graph/pattern.h"
#include "ops/compose.h"
#include "optimize/rewrite.h"

namespace proa::core {
namespace {

/// The order of finer axes, each a part of the axis `owners[i]`, after those go through `perm`.
Permutation Refined(const Permutation& perm, const std::vector<int64_t>& owners) {
  Permutation result;
  for (const int64_t axis : perm) {
    for (int64_t i = 0; i < std::ssize(owners); ++i) {
      if (owners[i] == axis) result.push_back(i);
    }
  }
  return result;
}

/// reshape(transpose(x)), in axes so fine that the reshape only joins them.
class Regrouping {
 public:
  /// None if `y` is something else, or if there are no such axes.
  static std::optional<Regrouping> Of(Value y, const Constraints& sizes);

  /// Where the outermost part of an axis of `y` lies among the fine axes of `x`. None for size 1.
  std::optional<int64_t> PlaceInX(int64_t axis) const {
    const auto part = std::ranges::find(owners_, axis);
    if (part == owners_.end()) return std::nullopt;
    return Inverse(order_in_x_)[part - owners_.begin()];
  }

  /// transpose(y, perm), in one pass over `x`.
  Value Transposed(GraphBuilder& b, const Permutation& perm) const {
    const Value source = compose::Reshaped(b, x_, Permuted(sizes_, order_in_x_));
    const Permutation moves = Permuted(Inverse(order_in_x_), Refined(perm, owners_));
    return compose::Reshaped(b, compose::Transposed(b, source, moves), Permuted(y_.shape(), perm));
  }

 private:
  Value x_;
  Value y_;
  /// Of the fine axes, in their order in `y`, and the axis of `y` that each is a part of.
  Dims sizes_;
  std::vector<int64_t> owners_;
  Permutation order_in_x_;
};

std::optional<Regrouping> Regrouping::Of(Value y, const Constraints& sizes) {
  static const Pattern x;
  static const Pattern transposed = Pattern::Of<Transpose>({x}).SoleUse();
  static const Pattern reshaped = Pattern::Of<Reshape>({transposed});
  const auto m = Match::Find(reshaped, y);
  if (!m) return std::nullopt;
  Dims from = (*m)[transposed].shape();
  Dims to = y.shape();
  for (Dims* shape : {&from, &to}) {
    for (Dim& size : *shape) size = sizes.Resolve(size);
  }
  const auto divides = [](const Dim& part, const Dim& whole) {
    return part != 0 && FloorDiv(whole, part) * part == whole;
  };

  // Each step takes the smaller of the two leading sizes off both shapes.
  Regrouping result;
  std::vector<int64_t> earlier_owners;
  for (int64_t i = 0, j = 0;;) {
    while (i < std::ssize(from) && from[i] == 1) ++i;
    while (j < std::ssize(to) && to[j] == 1) ++j;
    if (i == std::ssize(from) && j == std::ssize(to)) break;
    if (i == std::ssize(from) || j == std::ssize(to) || result.sizes_.size() == kMaxRank)
      return std::nullopt;
    const Dim size = divides(from[i], to[j]) ? from[i] : to[j];
    if (!divides(size, from[i])) return std::nullopt;
    result.sizes_.push_back(size);
    result.owners_.push_back(j);
    earlier_owners.push_back(i);
    from[i] = FloorDiv(from[i], size);
    to[j] = FloorDiv(to[j], size);
  }
  if (result.sizes_.empty()) return std::nullopt;
  result.x_ = (*m)[x];
  result.y_ = y;
  result.order_in_x_ =
      Refined(Inverse(ProducedBy<Transpose>((*m)[transposed])->perm), earlier_owners);
  return result;
}

/// A spelled-out shuffle of channels or pixels ends in a channels-first image. If the pixels came
/// before the channels, shuffling into a channels-last one instead leaves a transpose that sinks on
/// and cancels.
Value ShuffleChannelsLast(Value root, GraphBuilder& b) {
  const auto regrouping = root.rank() == 4 ? Regrouping::Of(root, b.sizes()) : std::nullopt;
  if (!regrouping) return {};
  for (const int64_t axis : {2, 3}) {
    const std::optional<int64_t> place = regrouping->PlaceInX(axis);
    if (!place || regrouping->PlaceInX(1) < place) return {};
  }
  return compose::ToChannelsFirst(b, regrouping->Transposed(b, {0, 2, 3, 1}));
}

Value MergeTransposesAcrossReshape(Value root, GraphBuilder& b) {
  const Transpose* outer = ProducedBy<Transpose>(root);
  if (outer == nullptr || !OperandOf(root).HasSoleUse()) return {};
  const auto regrouping = Regrouping::Of(OperandOf(root), b.sizes());
  return regrouping ? regrouping->Transposed(b, outer->perm) : Value();
}

}  // namespace

Rules ShuffleRules() {
  static constexpr auto kRules =
      std::to_array<Rule>({{"shuffle channels last", ShuffleChannelsLast}});
  return kRules;
}

// Apart from the rule above, which it undoes where the transpose did not cancel.
Rules RegroupingRules() {
  static constexpr auto kRules =
      std::to_array<Rule>({{"merge transposes across reshape", MergeTransposesAcrossReshape}});
  return kRules;
}

}  // namespace proa::core
