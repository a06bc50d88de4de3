#include <gtest/gtest.h>
#include <unistd.h>

#include <cfenv>
#include <fstream>
#include <limits>

#include "base/check.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/processor.h"

namespace proa::core {
namespace {

class InFolder : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder_ / "pod" / "job"); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::filesystem::path folder_ = Format("{}/proa-base-{}", testing::TempDir(), getpid());
};

TEST_F(InFolder, TheTightestQuotaOnTheWayUpCounts) {
  EXPECT_EQ(CgroupCoreLimit(folder_, "/pod/job"), std::nullopt);
  std::ofstream(folder_ / "pod/job/cpu.max") << "max 100000\n";
  EXPECT_EQ(CgroupCoreLimit(folder_, "/pod/job"), std::nullopt);
  std::ofstream(folder_ / "pod/cpu.max") << "250000 100000\n";
  EXPECT_EQ(CgroupCoreLimit(folder_, "/pod/job"), 3);
  std::ofstream(folder_ / "cpu.cfs_quota_us") << "50000\n";
  std::ofstream(folder_ / "cpu.cfs_period_us") << "100000\n";
  EXPECT_EQ(CgroupCoreLimit(folder_, "/pod/job"), 1);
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
