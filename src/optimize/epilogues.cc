// Moves the elementwise work on either side of a layer into it, which saves a pass over memory.

#include <algorithm>

#include "ops/compose.h"
#include "optimize/formulas.h"
#include "optimize/layer.h"
#include "optimize/rewrite.h"

namespace proa::core {
namespace {

Value FuseActivation(Value root, GraphBuilder& b) {
  const Unary* activation = ProducedBy<Unary>(root);
  if (activation == nullptr) return {};
  std::optional<Layer> layer = Layer::Absorbable(OperandOf(root));
  if (!layer || layer->HasActivation()) return {};
  layer->epilogue = {*activation};
  return layer->Build(b);
}

Value FuseResidual(Value root, GraphBuilder& b) {
  const Binary* sum = ProducedBy<Binary>(root);
  if (sum == nullptr || sum->fn != Binary::Fn::kAdd ||
      !SameShape(OperandOf(root, 0).shape(), OperandOf(root, 1).shape())) {
    return {};
  }
  for (const size_t side : {1, 0}) {
    std::optional<Layer> layer = Layer::Absorbable(OperandOf(root, side));
    if (!layer || layer->operands[kLayerResidual]) continue;
    layer->operands[kLayerResidual] = OperandOf(root, 1 - side);
    layer->epilogue.residual_last = layer->HasActivation();
    return layer->Build(b);
  }
  return {};
}

/// linear(x * g), for one g per batch item and channel: the end of a squeeze-and-excitation.
Value FuseGate(Value root, GraphBuilder& b) {
  if (ProducedBy<Linear>(root) == nullptr || OperandOf(root, kLayerGate) || root.rank() < 3)
    return {};
  const Value product = OperandOf(root);
  const Binary* op = ProducedBy<Binary>(product);
  if (op == nullptr || op->fn != Binary::Fn::kMul || !product.HasSoleUse()) return {};
  Dims gate_shape(product.rank(), 1);
  gate_shape.front() = product.dim(0);
  gate_shape.back() = product.dim(-1);
  for (const size_t side : {0, 1}) {
    const Value x = OperandOf(product, side);
    const Value gate = OperandOf(product, 1 - side);
    if (gate.shape() != gate_shape || x.shape() != product.shape()) continue;
    Values operands = root.producer()->inputs;
    operands.resize(kLayerOperands);
    operands[kLayerInput] = x;
    operands[kLayerGate] = compose::Reshaped(b, gate, {product.dim(0), product.dim(-1)});
    return b.Apply(root.producer()->op, std::move(operands));
  }
  return {};
}

}  // namespace

Rules EpilogueRules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"fuse activation", FuseActivation},
      {"fuse residual", FuseResidual},
      {"fuse gate", FuseGate},
  });
  return kRules;
}

}  // namespace proa::core
