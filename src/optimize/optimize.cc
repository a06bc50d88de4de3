#include "optimize/optimize.h"

#include "optimize/rewrite.h"

namespace proa::core {

void Optimize(Graph& graph) {
  graph.EraseUnused();
  // Formulas are recognized while they still look as their exporter wrote them.
  Rewrite(graph, {ActivationRules(), NormalizationRules(), AttentionRules()});
  Rewrite(graph, {LayoutRules()});
  // Constants go into weights before an activation or a residual closes a layer to them.
  Rewrite(graph, {LayerRules(), LayoutRules()});
  Rewrite(graph, {EpilogueRules()});
  Rewrite(graph, {ChainRules(), UnitTransposeRules()});
  graph.ResolveSizes();
}

}  // namespace proa::core
