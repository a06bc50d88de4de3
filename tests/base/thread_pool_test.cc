#include "base/thread_pool.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <ctime>
#include <thread>
#include <vector>

#include "proa/cancel.h"

namespace proa::core {
namespace {

bool RunsEachTaskOnce(ThreadPool& pool, int64_t count) {
  std::vector<std::atomic<int>> runs(count);
  std::vector<std::atomic<int>> inside(pool.threads());
  std::atomic<bool> shared_an_index = false;
  pool.For(count, [&](int64_t task, int thread) {
    if (++inside.at(thread) != 1) shared_an_index = true;
    ++runs[task];
    --inside[thread];
  });
  return !shared_an_index && std::ranges::all_of(runs, [](const auto& n) { return n == 1; });
}

/// True only if two tasks are under way at once, as each waits for the other.
bool UsesAHelper(ThreadPool& pool) {
  std::atomic<int> started = 0;
  std::atomic<int> met = 0;
  pool.For(2, [&](int64_t, int) {
    ++started;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (started < 2 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    met += started == 2 ? 1 : 0;
  });
  return met == 2;
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int round = 0; round < 2000; ++round) ASSERT_TRUE(RunsEachTaskOnce(pool, round % 37));
  }
}

TEST(ThreadPool, ServesManyCallersAtOnce) {
  ThreadPool pool(3);
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int round = 0; round < 1000; ++round) ASSERT_TRUE(RunsEachTaskOnce(pool, 9));
    });
  }
}

TEST(ThreadPool, SleepsWhenIdleAndWakesAgain) {
  ThreadPool pool(2);
  ASSERT_TRUE(UsesAHelper(pool));
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 100);
  EXPECT_TRUE(UsesAHelper(pool));
}

TEST(ThreadPool, StartsNewHelpersAfterAFork) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer allows no new threads after a fork";
#endif
  ThreadPool pool(2);
  ASSERT_TRUE(UsesAHelper(pool));
  const pid_t child = fork();
  if (child == 0) _exit(UsesAHelper(pool) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, HandsATasksExceptionToTheCaller) {
  ThreadPool pool(3);
  for (int64_t failing = 0; failing < 200; ++failing) {
    const auto task = [&](int64_t index, int) {
      if (index >= failing) throw InputError("bad");
    };
    ASSERT_THROW(pool.For(200, task), InputError);
    ASSERT_TRUE(RunsEachTaskOnce(pool, 9));
  }
}

TEST(ThreadPool, StopsAHelpersEndlessTaskWhenTheCallersScopeAsks) {
  ThreadPool pool(2);
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> helper_is_busy = false;
  const auto task = [&](int64_t, int thread) {
    while (thread == 0 && !helper_is_busy) std::this_thread::yield();
    if (thread == 0) return;
    while (true) pool.For(1, [&](int64_t, int) { helper_is_busy = true; });
  };
  {
    const CancelScope outer({.requested = [&] {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      return helper_is_busy.load();
    }});
    const CancelScope inner({.timeout = 1000});
    EXPECT_THAT([&] { pool.For(2, task); },
                testing::ThrowsMessage<CancelledError>(testing::HasSubstr("on request")));
  }
  EXPECT_TRUE(RunsEachTaskOnce(pool, 9));
}

TEST(ThreadPool, IsSharedBySize) {
  const auto pool = ThreadPool::Shared(3);
  EXPECT_EQ(ThreadPool::Shared(3), pool);
  EXPECT_EQ(ThreadPool::Shared(2)->threads(), 2);
}

}  // namespace
}  // namespace proa::core
