#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/function_ref.h"

namespace proa::core {

/// Called with a task's index and with the thread's, which is below ThreadPool::threads().
using Task = FunctionRef<void(int64_t task, int thread)>;

/// Runs loops on the calling thread and a set of helpers, which spin briefly and then sleep.
///
/// Each thread starts on its own contiguous share of the tasks, so that consecutive loops over one
/// tensor find their data in that core's cache, and then steals from the far end of the others'.
/// The caller never waits for a helper that has not started a task, so a sleeping or descheduled
/// helper costs only its absence.
class ThreadPool {
 public:
  /// The process's pool of that size. Engines share it, so that the helpers of an idle engine do
  /// not spin against those of the next one in a pipeline.
  static std::shared_ptr<ThreadPool> Shared(int threads);

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return threads_; }

  /// Runs tasks [0, count) and returns when all are done. While another loop has the helpers, the
  /// caller runs its tasks alone. If a task throws or the caller's Watch says to stop, the tasks
  /// that have not begun are dropped, and this throws.
  void For(int64_t count, Task task);

 private:
  class Crew;

  Crew* CurrentCrew();

  int threads_;
  std::atomic<Crew*> crew_ = nullptr;
};

}  // namespace proa::core
