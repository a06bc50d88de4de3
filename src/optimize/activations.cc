// Recognizes activations that exporters spell out in arithmetic.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/compose.h"
#include "optimize/formulas.h"
#include "optimize/rewrite.h"

namespace proa::core {
namespace {

using Fn = Unary::Fn;

/// The activation of `x`, unless broadcasting with a constant gave the root more axes.
Value Activate(GraphBuilder& b, const Unary& activation, Value x, Value root) {
  return x.rank() == root.rank() ? b.Apply(activation, {x}) : Value();
}

/// x * 1 and x + 0, which Paddle puts before every output.
Value DropIdentity(Value root, GraphBuilder&) {
  const Unary* unary = ProducedBy<Unary>(root);
  if (unary != nullptr && unary->fn == Fn::kIdentity) return OperandOf(root);
  const std::optional<ScalarAffine> map = AsScalarAffine(root);
  return map && map->scale == 1 && map->shift == 0 ? map->x : Value();
}

Value SquareByMultiplying(Value root, GraphBuilder& b) {
  static const Pattern x;
  static const Pattern square = Applied(Binary::Fn::kPow, x, Number(2));
  const auto m = Match::Find(square, root);
  return m && (*m)[x].rank() == root.rank() ? compose::Mul(b, (*m)[x], (*m)[x]) : Value();
}

/// x * clamp(a x + b), and x * clamp(x + 3) in particular.
Value RecognizeGate(Value root, GraphBuilder& b) {
  static const Pattern x;
  static const Pattern argument;
  static const Pattern clamp = Applied(Fn::kClamp, argument);
  static const Pattern product = x * clamp;
  const auto m = Match::Find(product, root);
  if (!m) return {};
  Unary gate = *ProducedBy<Unary>((*m)[clamp]);
  gate.fn = Fn::kGate;
  for (Value inner = (*m)[argument]; inner != (*m)[x];) {
    const std::optional<ScalarAffine> map = AsScalarAffine(inner);
    if (!map) return {};
    gate.offset += gate.scale * map->shift;
    gate.scale *= map->scale;
    inner = map->x;
  }
  return b.Apply(gate, {(*m)[x]});
}

/// s * gate(x) + t is a gate again. This takes in hard-swish's division by 6, and the learned
/// scalars that follow it in some networks.
Value AbsorbAffineAfterGate(Value root, GraphBuilder& b) {
  const std::optional<ScalarAffine> map = AsScalarAffine(root);
  const Unary* inner = map && map->x.HasSoleUse() ? ProducedBy<Unary>(map->x) : nullptr;
  if (!map || inner == nullptr || inner->fn != Fn::kGate) return {};
  const float s = map->scale;
  const auto [low, high] = std::minmax({inner->low * s, inner->high * s});
  if (inner->low > inner->high) return {};
  return b.Apply(Unary{Fn::kGate, inner->scale * s, inner->offset * s, low, high,
                       inner->shift * s + map->shift},
                 {OperandOf(map->x)});
}

/// x * sigmoid(beta x).
Value RecognizeSwish(Value root, GraphBuilder& b) {
  static const Pattern x;
  static const Pattern beta = AnyNumber();
  static const Pattern plain = x * Applied(Fn::kSigmoid, x);
  static const Pattern scaled = x * Applied(Fn::kSigmoid, x * beta);
  if (const auto m = Match::Find(plain, root)) return b.Apply(Unary{Fn::kSwish}, {(*m)[x]});
  const auto m = Match::Find(scaled, root);
  return m ? Activate(b, {Fn::kSwish, NumberIn((*m)[beta])}, (*m)[x], root) : Value();
}

/// x / 2 * (1 + f(x)), where f is erf(x / sqrt 2) or its approximation by tanh.
Value RecognizeGelu(Value root, GraphBuilder& b) {
  static const Pattern x;
  static const auto forms = [] {
    const auto approximation = [](const Pattern& cube) {
      return Applied(Fn::kTanh,
                     Number(std::sqrt(2 / std::numbers::pi)) * (x + Number(0.044715) * cube));
    };
    const auto curves = std::to_array<std::pair<Fn, Pattern>>({
        {Fn::kGelu, Applied(Fn::kErf, x / Number(std::numbers::sqrt2))},
        {Fn::kGelu, Applied(Fn::kErf, x * Number(1 / std::numbers::sqrt2))},
        {Fn::kGeluTanh, approximation(Applied(Binary::Fn::kPow, x, Number(3)))},
        {Fn::kGeluTanh, approximation(x * x * x)},
    });
    std::vector<std::pair<Fn, Pattern>> all;
    for (const auto& [fn, curve] : curves) {
      const Pattern sum = curve + Number(1);
      const Pattern half = Number(0.5);
      for (const Pattern& form : {x * sum * half, x * half * sum, sum * half * x}) {
        all.emplace_back(fn, form);
      }
    }
    return all;
  }();
  for (const auto& [fn, form] : forms) {
    if (const auto m = Match::Find(form, root)) return Activate(b, {fn}, (*m)[x], root);
  }
  return {};
}

/// PReLU with one slope for all channels.
Value RecognizeLeakyRelu(Value root, GraphBuilder& b) {
  static const Pattern x;
  static const Pattern slope = AnyNumber();
  static const Pattern prelu = Applied(Binary::Fn::kPRelu, x, slope);
  const auto m = Match::Find(prelu, root);
  return m ? Activate(b, {Fn::kLeakyRelu, NumberIn((*m)[slope])}, (*m)[x], root) : Value();
}

}  // namespace

Rules ActivationRules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"drop identity", DropIdentity},
      {"square by multiplying", SquareByMultiplying},
      {"recognize gate", RecognizeGate},
      {"absorb affine after gate", AbsorbAffineAfterGate},
      {"recognize swish", RecognizeSwish},
      {"recognize GELU", RecognizeGelu},
      {"recognize leaky ReLU", RecognizeLeakyRelu},
  });
  return kRules;
}

}  // namespace proa::core
