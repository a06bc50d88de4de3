#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "ops/builder.h"

namespace proa::core {

struct Rule {
  std::string_view name;
  /// Builds and returns a replacement for `root`, or returns an empty value to decline.
  Value (*apply)(Value root, GraphBuilder& b);
};

using Rules = std::span<const Rule>;

/// Offers each node to each rule, in order, until none applies. A replacement of another type is
/// an error that names its rule.
void Rewrite(Graph& graph, std::initializer_list<Rules> rule_sets);

// The rule sets, a file each.
Rules ActivationRules();
Rules NormalizationRules();
Rules AttentionRules();
Rules LayoutRules();
Rules UnitTransposeRules();
Rules ShuffleRules();
Rules RegroupingRules();
Rules SurroundingRules();
Rules LayerRules();
Rules EnlargementRules();
Rules LevelRules();
Rules EpilogueRules();
Rules IntegerLayerRules();
Rules ChainRules();

}  // namespace proa::core
