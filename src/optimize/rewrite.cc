#include "optimize/rewrite.h"

#include <algorithm>

namespace proa::core {
namespace {

/// Sizes are compared only where both are constant: two formulas for one size may differ, when a
/// constraint is what makes them equal.
bool Contradicts(const TensorType& a, const TensorType& b) {
  const auto may_be_equal = [](const Dim& x, const Dim& y) {
    return !x.constant() || !y.constant() || x == y;
  };
  return a.dtype != b.dtype || !std::ranges::equal(a.shape, b.shape, may_be_equal);
}

bool RewriteNode(Graph& graph, const Node& node, std::initializer_list<Rules> rule_sets) {
  if (node.outputs.size() != 1) return false;
  const Value root = node.outputs[0];
  GraphBuilder builder(graph, node.position);
  graph.constraints().set_origin(node.origin);
  graph.constraints().set_region(node.region);
  for (const Rules rules : rule_sets) {
    for (const Rule& rule : rules) {
      try {
        const Value replacement = rule.apply(root, builder);
        if (!replacement) continue;
        Require<Error>(!Contradicts(root.type(), replacement.type()), "{} became {}", root.type(),
                       replacement.type());
        graph.Replace(root, replacement);
        return true;
      } catch (const Error&) {
        RethrowWithContext(Format("{}: rewrite '{}'", node.origin, rule.name));
      }
    }
  }
  return false;
}

}  // namespace

void Rewrite(Graph& graph, std::initializer_list<Rules> rule_sets) {
  for (bool changed = true; changed;) {
    changed = false;
    // A rewrite erases only its root and what comes before, so the next node stays.
    for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
      changed |= RewriteNode(graph, *next++, rule_sets);
    }
    if (changed) graph.EraseUnused();
  }
}

}  // namespace proa::core
