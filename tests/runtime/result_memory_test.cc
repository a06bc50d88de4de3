#include "runtime/result_memory.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

namespace proa::core {
namespace {

constexpr size_t kMegabyte = 1 << 20;

/// Pages that are not mapped at all count as none.
int64_t ResidentPages(void* data, size_t bytes) {
  const size_t page = getpagesize();
  std::align(page, page, data, bytes);
  std::vector<unsigned char> resident(bytes / page);
  EXPECT_TRUE(mincore(data, resident.size() * page, resident.data()) == 0 || errno == ENOMEM);
  return std::ranges::count_if(resident, [](unsigned char flags) { return flags & 1; });
}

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
  EXPECT_EQ(ResidentPages(static_cast<char*>(small.get()) + kMegabyte, 7 * kMegabyte), 0);
}

TEST(ResultMemory, AnOutgrownBlockDoesNotStayResident) {
  // Freeing a large block makes malloc keep such blocks in its heap, below what is allocated later.
  AllocateAligned(16 * kMegabyte);
  ResultMemory memory;
  void* outgrown = std::memset(memory.Take(2 * kMegabyte).get(), 1, 2 * kMegabyte);
  const std::shared_ptr<void> later = AllocateAligned(2 * kMegabyte);
  const std::shared_ptr<void> larger = memory.Take(8 * kMegabyte);
  // The allocator writes its own records at either end.
  EXPECT_EQ(ResidentPages(static_cast<char*>(outgrown) + kMegabyte / 2, kMegabyte), 0);
}

}  // namespace
}  // namespace proa::core
