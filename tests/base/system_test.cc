#include <gtest/gtest.h>

#include <cfenv>
#include <fstream>
#include <limits>

#include "base/check.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/processor.h"
#include "support/temporary_folder.h"

namespace proa::core {
namespace {

class InFolder : public InTemporaryFolder {
 protected:
  void SetUp() override {
    InTemporaryFolder::SetUp();
    std::filesystem::create_directories(folder_ / "pod" / "job");
  }
};

TEST_F(InFolder, TheTightestQuotaOnTheWayUpCounts) {
  EXPECT_EQ(CgroupQuota(Resource::kCores, folder_, "/pod/job"), std::nullopt);
  std::ofstream(folder_ / "pod/job/cpu.max") << "max 100000\n";
  EXPECT_EQ(CgroupQuota(Resource::kCores, folder_, "/pod/job"), std::nullopt);
  std::ofstream(folder_ / "pod/cpu.max") << "250000 100000\n";
  EXPECT_EQ(CgroupQuota(Resource::kCores, folder_, "/pod/job"), 3);
  std::ofstream(folder_ / "cpu.cfs_quota_us") << "50000\n";
  std::ofstream(folder_ / "cpu.cfs_period_us") << "100000\n";
  EXPECT_EQ(CgroupQuota(Resource::kCores, folder_, "/pod/job"), 1);
}

TEST_F(InFolder, AContainersMemoryIsReadFromEitherVersionOfCgroups) {
  std::ofstream(folder_ / "pod/job/memory.max") << "max\n";
  EXPECT_EQ(CgroupQuota(Resource::kMemoryBytes, folder_, "/pod/job"), std::nullopt);
  std::ofstream(folder_ / "pod/memory.max") << "8589934592\n";
  EXPECT_EQ(CgroupQuota(Resource::kMemoryBytes, folder_, "/pod/job"), int64_t{8} << 30);
  std::ofstream(folder_ / "memory.limit_in_bytes") << "1048576\n";
  EXPECT_EQ(CgroupQuota(Resource::kMemoryBytes, folder_, "/pod/job"), 1 << 20);
}

TEST_F(InFolder, FilesRoundTrip) {
  const std::string text = "first and last";
  WriteFileAtomically(folder_ / "pod/job/file", std::as_bytes(std::span(text)));
  EXPECT_EQ(ReadFile(folder_ / "pod/job/file").text(), text);
  EXPECT_EQ(ReadFile(folder_ / "pod/job/file", 5).text(), "first");
  EXPECT_THROW(ReadFile(folder_), std::system_error);
  EXPECT_THROW(ReadFile(folder_ / "missing"), std::system_error);
}

TEST_F(InFolder, AFailedWriteLeavesNothingBehind) {
  EXPECT_THROW(WriteFileAtomically(folder_ / "pod", {}), std::system_error);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_), {}), 1);
}

TEST(Memory, MoreThanTheMachineHasIsALimitError) {
  EXPECT_THROW(AllocateAligned(size_t{1} << 50), LimitError);
  PageBuffer buffer;
  EXPECT_THROW(buffer.Reserve(size_t{1} << 50), LimitError);
  EXPECT_NE(buffer.Reserve(100), nullptr);
}

TEST(FloatMode, FlushesDenormalsAndThenRestoresTheHosts) {
  const volatile float smallest = std::numeric_limits<float>::min();
  volatile float half = 1;
  std::fesetround(FE_UPWARD);
  {
    const ScopedFloatMode mode;
    half = smallest / 2;
  }
  EXPECT_EQ(half, 0);
  EXPECT_GT(smallest / 2, 0);
  EXPECT_GT(smallest + 1, 1);
  std::fesetround(FE_TONEAREST);
}

}  // namespace
}  // namespace proa::core
