#include "optimize/peaks.h"

#include "ops/compose.h"
#include "ops/edges.h"
#include "optimize/layer.h"

namespace proa::core {
namespace {

/// The same rows, before the reshapes that only regroup them.
Value Rows(Value x) {
  while (x.HasSoleUse() && ProducedBy<Reshape>(x) != nullptr && OperandOf(x).rank() > 0 &&
         OperandOf(x).dim(-1) == x.dim(-1)) {
    x = OperandOf(x);
  }
  return x;
}

void Fuse(Graph& graph, const Node& node, Peak op) {
  Values operands = {Rows(node.inputs[0])};
  if (!op.softmax && operands[0].HasSoleUse() && ProducedBy<Softmax>(operands[0]) != nullptr) {
    op.softmax = true;
    operands = {Rows(OperandOf(operands[0]))};
  }
  const std::optional<Layer> layer = Layer::Absorbable(operands[0]);
  if (layer && layer->node->op.As<Linear>() != nullptr && layer->IsAffine() &&
      !layer->operands[kLayerGate]) {
    operands.assign(layer->operands.begin(), layer->operands.begin() + kLayerResidual);
  }
  graph.constraints().set_origin(node.origin);
  graph.constraints().set_region(node.region);
  GraphBuilder b(graph, node.position);
  // Replacing the last of them erases the node.
  const Values old = node.outputs;
  Values fused = b.ApplyAll(op, operands);
  for (size_t i = 0; i < old.size(); ++i) fused[i] = compose::Reshaped(b, fused[i], old[i].shape());
  for (size_t i = 0; i < old.size(); ++i) graph.Replace(old[i], fused[i]);
}

}  // namespace

void FusePeaks(Graph& graph) {
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    const Node& node = *next++;
    const auto is_used = [](Value x) { return x.is_output() || !x.users().empty(); };
    const Peak* peak = node.op.As<Peak>();
    if (peak != nullptr && node.inputs.size() == 1 && std::ranges::all_of(node.outputs, is_used))
      Fuse(graph, node, *peak);
  }
}

}  // namespace proa::core
