#pragma once

#include <cstddef>
#include <vector>

namespace proa::core {

/// Splits vertices into two sides, so that the groups which end up on both cost the least in all.
class MinCut {
 public:
  static constexpr size_t kSource = 0;
  static constexpr size_t kSink = 1;

  size_t AddVertex();
  void AddGroup(const std::vector<size_t>& members, double cost);

  /// By vertex, whether it goes with the source. Of the cheapest splits, that is the largest set.
  std::vector<bool> Solve() &&;

 private:
  /// Edges 2i and 2i + 1 are each other's reverse.
  struct Edge {
    size_t to;
    double room;
  };

  void AddEdge(size_t from, size_t to, double capacity);

  std::vector<Edge> edges_;
  std::vector<std::vector<size_t>> leaving_ = {{}, {}};
};

}  // namespace proa::core
