#include "runtime/min_cut.h"

#include <algorithm>

#include "support/tensors.h"

namespace proa::core::testing {
namespace {

TEST(MinCut, FindsTheLargestOfTheCheapestSplits) {
  constexpr int kVertices = 8;
  Random random(0);
  for (int trial = 0; trial < 200; ++trial) {
    MinCut cut;
    while (cut.AddVertex() + 1 < kVertices) {
    }
    std::vector<std::pair<uint32_t, int64_t>> groups(random.Int(0, 10));
    for (auto& [bits, cost] : groups) {
      std::vector<size_t> members(random.Int(1, 4));
      for (size_t& member : members) bits |= 1U << (member = random.Int(0, kVertices - 1));
      cut.AddGroup(members, static_cast<double>(cost = random.Int(1, 3)));
    }
    // Cheapest splits are closed under union, so the largest is also the highest number.
    std::pair<int64_t, uint32_t> best = {INT64_MAX, 0};
    for (uint32_t side = 1U << MinCut::kSource; side < 1U << kVertices; side += 4) {
      int64_t total = 0;
      for (const auto& [bits, cost] : groups)
        total += (bits & side) != 0 && (bits & ~side) != 0 ? cost : 0;
      if (total <= best.first) best = {total, side};
    }
    const std::vector<bool> with_source = std::move(cut).Solve();
    for (int i = 0; i < kVertices; ++i) ASSERT_EQ(with_source[i], (best.second >> i & 1) != 0);
  }
}

}  // namespace
}  // namespace proa::core::testing
