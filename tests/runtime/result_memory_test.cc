#include "runtime/result_memory.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace proa::core {
namespace {

constexpr size_t kMegabyte = 1 << 20;

TEST(ResultMemory, UsesAFreedBlockAgainButNeverAHeldOne) {
  ResultMemory memory;
  const void* large = memory.Take(4 * kMegabyte).get();
  std::vector<std::shared_ptr<void>> held;
  for (int i = 0; i < 5; ++i)
    std::memset(held.emplace_back(memory.Take(kMegabyte + i)).get(), i + 1, kMegabyte + i);
  EXPECT_EQ(held[0].get(), large);
  for (int i = 0; i < 5; ++i) {
    const auto* bytes = static_cast<const char*>(held[i].get());
    EXPECT_EQ(std::count(bytes, bytes + kMegabyte + i, i + 1), kMegabyte + i);
  }
}

TEST(ResultMemory, ASmallResultDoesNotPinALargeBlock) {
  std::shared_ptr<void> small;
  {
    ResultMemory memory;
    std::memset(memory.Take(8 * kMegabyte).get(), 1, 8 * kMegabyte);
    small = memory.Take(kMegabyte);
  }
  const size_t page = getpagesize();
  void* surplus = static_cast<char*>(small.get()) + kMegabyte;
  size_t bytes = 7 * kMegabyte;
  std::align(page, page, surplus, bytes);
  std::vector<unsigned char> resident(bytes / page);
  ASSERT_EQ(mincore(surplus, resident.size() * page, resident.data()), 0);
  EXPECT_EQ(std::ranges::count_if(resident, [](unsigned char flags) { return flags & 1; }), 0);
}

}  // namespace
}  // namespace proa::core
