#include "runtime/min_cut.h"

#include <algorithm>
#include <cmath>

namespace proa::core {

size_t MinCut::AddVertex() {
  leaving_.emplace_back();
  return leaving_.size() - 1;
}

void MinCut::AddEdge(size_t from, size_t to, double capacity) {
  leaving_[from].push_back(edges_.size());
  leaving_[to].push_back(edges_.size() + 1);
  edges_.insert(edges_.end(), {{to, capacity}, {from, 0}});
}

// Any flow between two members passes the one edge that bears the cost.
void MinCut::AddGroup(const std::vector<size_t>& members, double cost) {
  // One that no choice affects would only slow the search.
  if (std::ranges::all_of(members, [](size_t member) { return member <= kSink; })) return;
  const size_t in = AddVertex();
  const size_t out = AddVertex();
  AddEdge(in, out, cost);
  for (const size_t member : members) {
    AddEdge(member, in, INFINITY);
    AddEdge(out, member, INFINITY);
  }
}

// Edmonds and Karp's maximum flow, searching from the sink. What cannot reach that is the answer.
std::vector<bool> MinCut::Solve() && {
  std::vector<size_t> onwards(leaving_.size());
  while (true) {
    std::vector<bool> is_cut_off(leaving_.size(), true);
    is_cut_off[kSink] = false;
    std::vector<size_t> reached = {kSink};
    for (size_t i = 0; i < reached.size() && is_cut_off[kSource]; ++i) {
      for (const size_t edge : leaving_[reached[i]]) {
        const size_t from = edges_[edge].to;
        if (!is_cut_off[from] || edges_[edge ^ 1].room <= 0) continue;
        is_cut_off[from] = false;
        onwards[from] = edge ^ 1;
        reached.push_back(from);
      }
    }
    if (is_cut_off[kSource]) return is_cut_off;
    double flow = INFINITY;
    for (size_t at = kSource; at != kSink; at = edges_[onwards[at]].to)
      flow = std::min(flow, edges_[onwards[at]].room);
    for (size_t at = kSource; at != kSink; at = edges_[onwards[at]].to) {
      edges_[onwards[at]].room -= flow;
      edges_[onwards[at] ^ 1].room += flow;
    }
  }
}

}  // namespace proa::core
