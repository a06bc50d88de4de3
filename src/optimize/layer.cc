#include "optimize/layer.h"

namespace proa::core {
namespace {

/// Calls `visit` with a copy of the operator, if it is a layer.
void VisitLayer(const Op& op, const auto& visit) {
  if (const auto* linear = op.As<Linear>()) visit(*linear);
  if (const auto* conv = op.As<Conv>()) visit(*conv);
  if (const auto* transposed = op.As<ConvTranspose>()) visit(*transposed);
}

}  // namespace

std::optional<Layer> Layer::Of(Value value) {
  const Node* node = value.producer();
  if (node == nullptr) return std::nullopt;
  std::optional<Layer> layer;
  VisitLayer(node->op, [&](const auto& op) {
    const Value bias = node->Optional(kLayerBias);
    if (!node->inputs[kLayerWeights].constant() || (bias && !bias.constant())) return;
    layer = {node, node->inputs, op.epilogue};
    layer->operands.resize(kLayerOperands);
  });
  return layer;
}

Value Layer::Build(GraphBuilder& b) const {
  b.sizes().set_origin(node->origin);
  Value result;
  VisitLayer(node->op, [&](auto op) {
    op.epilogue = epilogue;
    result = b.Apply(std::move(op), operands);
  });
  return result;
}

}  // namespace proa::core
