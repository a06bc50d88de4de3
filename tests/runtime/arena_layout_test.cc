#include "runtime/arena_layout.h"

#include "support/tensors.h"

namespace proa::core::testing {
namespace {

TEST(ArenaLayout, AChainNeedsOnlyItsLargestPairOfNeighbours) {
  const std::vector<int64_t> bytes = {640, 1280, 320, 960, 64};
  std::vector<ArenaLayout::Buffer> buffers;
  for (int64_t i = 0; i < std::ssize(bytes); ++i)
    buffers.push_back({{i, i + 2}, static_cast<double>(bytes[i])});
  std::vector<int64_t> offsets(bytes.size());
  EXPECT_EQ(ArenaLayout(buffers).Place(bytes, offsets), 640 + 1280);
}

TEST(ArenaLayout, LiveBuffersNeverOverlapAtAnySizes) {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    // A few are so wide that some buffers are set apart.
    std::vector<ArenaLayout::Buffer> buffers(trial % 100 == 0 ? 900 : random.Int(0, 20));
    std::vector<int64_t> bytes;
    for (ArenaLayout::Buffer& buffer : buffers) {
      const int64_t birth = random.Int(0, 15);
      buffer = {{birth, birth + random.Int(1, 6)}, static_cast<double>(random.Int(0, 500))};
      bytes.push_back(random.Int(0, 5000));
    }
    std::vector<int64_t> offsets(buffers.size());
    const int64_t total = ArenaLayout(buffers).Place(bytes, offsets);
    for (size_t i = 0; i < buffers.size(); ++i) {
      ASSERT_EQ(offsets[i] % kAlignment, 0);
      ASSERT_LE(offsets[i] + bytes[i], total);
      for (size_t j = 0; j < i; ++j) {
        const auto apart = [&](size_t a, size_t b) {
          return buffers[a].lifetime.end <= buffers[b].lifetime.begin ||
                 offsets[a] + bytes[a] <= offsets[b];
        };
        ASSERT_TRUE(apart(i, j) || apart(j, i));
      }
    }
  }
}

}  // namespace
}  // namespace proa::core::testing
