#include "optimize/optimize.h"

#include "optimize/hoist.h"
#include "optimize/levels.h"
#include "optimize/peaks.h"
#include "optimize/rewrite.h"

namespace proa::core {

void Optimize(Graph& graph, Quantized quantized) {
  graph.EraseUnused();
  // Formulas are recognized while they still look as their exporter wrote them.
  Rewrite(graph, {ActivationRules(), NormalizationRules(), AttentionRules()});
  // From here on nothing is fused across the start of a loop, which would draw it back in.
  HoistOutOfLoops(graph);
  Rewrite(graph, {LayoutRules(), ShuffleRules()});
  // Constants go into weights before an activation or a residual closes a layer to them.
  Rewrite(graph, {LayerRules(), LayoutRules(), SurroundingRules()});
  Rewrite(graph, {EnlargementRules()});
  // Roundings are gathered before an epilogue can take one away from its clip.
  const bool has_integers = quantized == Quantized::kAsIntegers && HasLevels(graph);
  if (has_integers) Rewrite(graph, {LevelRules(), LayerRules()});
  Rewrite(graph, {EpilogueRules(), SurroundingRules(), LayoutRules()});
  if (has_integers) Rewrite(graph, {IntegerLayerRules()});
  FusePeaks(graph);
  Rewrite(graph, {ChainRules(), UnitTransposeRules(), RegroupingRules()});
  HoistOutOfLoops(graph);
  graph.ResolveSizes();
}

}  // namespace proa::core
