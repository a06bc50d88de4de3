// Brings products into the form of layers, and folds the constants around them into their weights.

#include <algorithm>

#include "ops/compose.h"
#include "ops/products.h"
#include "optimize/formulas.h"
#include "optimize/layer.h"
#include "optimize/rewrite.h"

namespace proa::core {
namespace {

Value MatMulAsLinear(Value root, GraphBuilder& b) {
  if (ProducedBy<MatMul>(root) == nullptr || root.dtype() != DType::kFloat32) return {};
  const Value weights = OperandOf(root, 1);
  if (weights.constant() == nullptr || weights.rank() != 2) return {};
  return b.Apply(Linear{}, root.producer()->inputs);
}

Value PointwiseConvAsLinear(Value root, GraphBuilder& b) {
  const Conv* conv = ProducedBy<Conv>(root);
  if (conv == nullptr || conv->groups != 1 || conv->window.y != WindowAxis{} ||
      conv->window.x != WindowAxis{}) {
    return {};
  }
  Values operands = root.producer()->inputs;
  operands[kLayerWeights] = compose::Squeeze(b, operands[kLayerWeights], {0, 1});
  return b.Apply(Linear{conv->epilogue}, std::move(operands));
}

/// layer(x) + c, - c, * c or / c, for one c per output channel. Batch norm is two of these.
Value FoldChannelConstant(Value root, GraphBuilder& b) {
  using enum Binary::Fn;
  const Binary* op = ProducedBy<Binary>(root);
  if (op == nullptr || (op->fn != kAdd && op->fn != kSub && op->fn != kMul && op->fn != kDiv)) {
    return {};
  }
  const size_t side = op->IsCommutative() && OperandOf(root, 0).constant() != nullptr ? 1 : 0;
  const Value x = OperandOf(root, side);
  const Value c = OperandOf(root, 1 - side);
  std::optional<Layer> layer = Layer::Absorbable(x);
  if (!layer || !layer->IsAffine() || !IsPerChannel(c, x)) return {};
  if (op->fn == kDiv && std::ranges::count(c.constant()->values<float>(), 0.0F) > 0) return {};

  const Value vector = compose::Flatten(b, c, 0, -1);
  Value& weights = layer->operands[kLayerWeights];
  Value& bias = layer->operands[kLayerBias];
  if (op->fn == kMul || op->fn == kDiv) weights = b.Apply(*op, {weights, vector});
  bias = b.Apply(*op, {bias ? bias : compose::Fill(b, {x.dim(-1)}, 0), vector});
  return layer->Build(b);
}

/// A hard-sigmoid that is one higher is another, which a layer can then take in.
Value OneMore(GraphBuilder& b, Value x) {
  const Unary* f = ProducedBy<Unary>(x);
  if (f == nullptr || f->fn != Unary::Fn::kClamp || !x.HasSoleUse() || x.dtype() != DType::kFloat32)
    return compose::Add(b, x, b.Scalar(1, x.dtype()));
  return b.Apply(Unary{f->fn, f->scale, f->offset + 1, f->low + 1, f->high + 1}, {OperandOf(x)});
}

/// x + x * g -> x * (g + 1), where g is smaller than x, as in a residual squeeze-and-excitation.
Value FactorResidualGate(Value root, GraphBuilder& b) {
  static const Pattern x;
  static const Pattern gate;
  static const Pattern sum = x + (x * gate).SoleUse();
  const auto m = Match::Find(sum, root);
  if (!m || SameShape((*m)[gate].shape(), root.shape())) return {};
  return compose::Mul(b, (*m)[x], OneMore(b, (*m)[gate]));
}

/// mean(linear(x)) -> linear(mean(x)) over the pixels, if x is the smaller. The layer's result is
/// then no longer needed whole before an excitation can start.
Value AverageBeforeLinear(Value root, GraphBuilder& b) {
  const Reduce* mean = ProducedBy<Reduce>(root);
  if (mean == nullptr || mean->fn != Reduce::Fn::kMean || mean->axes.back() == root.rank() - 1)
    return {};
  const Value y = OperandOf(root);
  std::optional<Layer> layer = ProducedBy<Linear>(y) != nullptr ? Layer::Of(y) : std::nullopt;
  if (!layer || !layer->IsAffine()) return {};
  Value& x = layer->operands[kLayerInput];
  if (x.dim(-1).upper() >= y.dim(-1).lower()) return {};
  x = b.Apply(*mean, {x});
  return layer->Build(b);
}

}  // namespace

Rules LayerRules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"matmul as linear", MatMulAsLinear},
      {"pointwise convolution as linear", PointwiseConvAsLinear},
      {"fold channel constant", FoldChannelConstant},
      {"factor residual gate", FactorResidualGate},
      {"average before linear", AverageBeforeLinear},
  });
  return kRules;
}

}  // namespace proa::core
