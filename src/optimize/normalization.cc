// Recognizes layer normalization that exporters spell out in arithmetic.

#include "ops/compose.h"
#include "optimize/formulas.h"
#include "optimize/rewrite.h"

namespace proa::core {
namespace {

Pattern MeanOverLastAxis(const Pattern& x) {
  return Pattern(
      [](Value value) {
        const Reduce* op = ProducedBy<Reduce>(value);
        return op != nullptr && op->fn == Reduce::Fn::kMean &&
               op->axes == std::vector{value.rank() - 1};
      },
      {x});
}

/// (x - mean) / sqrt(variance + epsilon).
Value RecognizeLayerNorm(Value root, GraphBuilder& b) {
  static const Pattern x;
  static const Pattern epsilon = AnyNumber();
  static const Pattern centered = x - MeanOverLastAxis(x);
  static const Pattern normalized =
      centered / Applied(Unary::Fn::kSqrt, MeanOverLastAxis(centered * centered) + epsilon);
  const auto m = Match::Find(normalized, root);
  if (!m || (*m)[x].rank() != root.rank()) return {};
  return compose::LayerNormFrom(b, (*m)[x], -1, {}, {}, NumberIn((*m)[epsilon]));
}

/// norm(x) * c and norm(x) + c.
Value FoldIntoLayerNorm(Value root, GraphBuilder& b) {
  static const Pattern x;
  static const Pattern scale = AnyConstant();
  static const Pattern bias = AnyConstant();
  static const Pattern c = AnyConstant();
  static const Pattern norm = Pattern::Of<LayerNorm>({x, scale, bias}).SoleUse();
  static const Pattern scaled = norm * c;
  static const Pattern shifted = norm + c;
  const auto product = Match::Find(scaled, root);
  const auto m = product ? product : Match::Find(shifted, root);
  if (!m || !IsPerChannel((*m)[c], (*m)[norm])) return {};
  const Value vector = compose::Flatten(b, (*m)[c], 0, -1);
  const Binary fold = *ProducedBy<Binary>(root);
  return b.Apply((*m)[norm].producer()->op,
                 {(*m)[x], product ? b.Apply(fold, {(*m)[scale], vector}) : (*m)[scale],
                  b.Apply(fold, {(*m)[bias], vector})});
}

}  // namespace

Rules NormalizationRules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"recognize layer norm", RecognizeLayerNorm},
      {"fold into layer norm", FoldIntoLayerNorm},
  });
  return kRules;
}

}  // namespace proa::core
