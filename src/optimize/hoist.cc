#include "optimize/hoist.h"

#include <algorithm>
#include <unordered_map>

#include "ops/control.h"

namespace proa::core {

void HoistOutOfLoops(Graph& graph) {
  struct Loop {
    Graph::Position start;
    Region outer;
  };
  std::unordered_map<Region, Loop> loops;
  std::unordered_map<int, Region> region_of_symbol;
  const auto depends_on_own_region = [&](const Node& node) {
    const auto is_own_value = [&](Value x) {
      return x && x.producer() != nullptr && x.producer()->region == node.region;
    };
    const auto is_own_symbol = [&](int symbol) { return region_of_symbol[symbol] == node.region; };
    return std::ranges::any_of(node.inputs, is_own_value) ||
           std::ranges::any_of(SymbolsUsedBy(node), is_own_symbol);
  };

  Region region = 0;
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    if (const auto* boundary = node.op.As<Boundary>()) {
      if (boundary->kind == Boundary::Kind::kLoop) loops[node.region] = {node.position, region};
      region = node.region;
    } else {
      while (loops.contains(node.region) && !depends_on_own_region(node)) {
        const Loop& loop = loops.at(node.region);
        graph.nodes().splice(loop.start, graph.nodes(), node.position);
        node.region = loop.outer;
      }
    }
    for (const int symbol : SymbolsBoundBy(node)) region_of_symbol[symbol] = node.region;
  }
}

}  // namespace proa::core
