// Recognizes attention, so that its scores never exist whole.

#include "ops/compose.h"
#include "ops/products.h"
#include "optimize/formulas.h"
#include "optimize/rewrite.h"

namespace proa::core {
namespace {

/// Steps past any multiplications of `x` by numbers, and gathers them in `scale`.
Value Unscaled(Value x, float& scale) {
  while (x.HasSoleUse()) {
    const std::optional<ScalarAffine> map = AsScalarAffine(x);
    if (!map || map->shift != 0) break;
    scale *= map->scale;
    x = map->x;
  }
  return x;
}

/// If `x` is where(condition, scores, fill), or the converse, and the fill is so low that adding a
/// score to it changes nothing: the operand that holds the scores.
std::optional<size_t> ScoresAmongFill(Value x) {
  constexpr double kSwallowsScores = -1e30;
  if (ProducedBy<Where>(x) == nullptr || !x.HasSoleUse()) return std::nullopt;
  for (const size_t side : {1, 2}) {
    const bool hides = OperandOf(x, 3 - side).scalar().value_or(0) < kSwallowsScores;
    if (hides && SameShape(OperandOf(x, side).shape(), x.shape())) return side;
  }
  return std::nullopt;
}

/// The attention whose masked, scaled scores are `scores + mask`, if that is what they are.
Value BuildAttention(GraphBuilder& b, Value scores, Value mask, Value value) {
  Attention attention;
  const std::optional<size_t> side = ScoresAmongFill(scores);
  const Value product = Unscaled(side ? OperandOf(scores, *side) : scores, attention.scale);
  if (ProducedBy<MatMul>(product) == nullptr || !product.HasSoleUse()) return {};
  Value query = Unscaled(OperandOf(product, 0), attention.scale);
  Value key = Unscaled(OperandOf(product, 1), attention.scale);

  const int64_t rank = query.rank();
  const auto same_batch = [&](Value other) {
    return other.rank() == rank &&
           std::equal(query.shape().begin(), query.shape().end() - 2, other.shape().begin());
  };
  if (rank < 3 || rank > 4 || !same_batch(key) || !same_batch(value)) return {};

  if (side) {
    Values choice = scores.producer()->inputs;
    choice[*side] = b.Scalar(0);
    const Value hidden = b.Apply(Where{}, std::move(choice));
    mask = mask ? compose::Add(b, mask, hidden) : hidden;
  }

  // The leading axes become batch and heads. These transposes cancel those of the model.
  const auto heads_inside = [&](Value x, const Permutation& perm) {
    return compose::Transposed(b, rank == 3 ? compose::Unsqueeze(b, x, {0}) : x, perm);
  };
  const Value result =
      b.Apply(attention, {heads_inside(query, {0, 2, 1, 3}), heads_inside(key, {0, 3, 1, 2}),
                          heads_inside(value, {0, 2, 1, 3}), mask});
  const Value heads_outside = compose::Transposed(b, result, {0, 2, 1, 3});
  return rank == 3 ? compose::Squeeze(b, heads_outside, {0}) : heads_outside;
}

/// softmax(scale * query . key + mask) . value, with the scale on any factor or on the product.
Value RecognizeAttention(Value root, GraphBuilder& b) {
  static const Pattern logits = Pattern().SoleUse();
  static const Pattern value;
  static const Pattern weighted =
      Pattern::Of<MatMul>({Pattern::Of<Softmax>({logits}).SoleUse(), value});
  const auto m = Match::Find(weighted, root);
  if (!m) return {};
  const Value sum = (*m)[logits];
  const Binary* binary = ProducedBy<Binary>(sum);
  if (binary == nullptr || binary->fn != Binary::Fn::kAdd) {
    return BuildAttention(b, sum, {}, (*m)[value]);
  }
  for (const size_t side : {0, 1}) {
    const Value scores = OperandOf(sum, side);
    if (!SameShape(scores.shape(), sum.shape())) continue;
    if (const Value result = BuildAttention(b, scores, OperandOf(sum, 1 - side), (*m)[value])) {
      return result;
    }
  }
  return {};
}

}  // namespace

Rules AttentionRules() {
  static constexpr auto kRules = std::to_array<Rule>({{"recognize attention", RecognizeAttention}});
  return kRules;
}

}  // namespace proa::core
