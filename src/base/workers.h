#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/function_ref.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace proa {

/// The integers [begin, end).
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;

  /// One of `parts` nearly equal pieces.
  Range Part(int64_t index, int64_t parts) const {
    return {begin + size() * index / parts, begin + size() * (index + 1) / parts};
  }
};

/// What one run computes with: a pool's threads, and scratch memory of its own.
class Workers {
 public:
  /// With no pool, everything runs on the caller.
  explicit Workers(ThreadPool* pool = nullptr) : pool_(pool) {}

  int threads() const { return pool_ != nullptr ? pool_->threads() : 1; }

  /// How many tasks to make of work that takes about `cycles` on one core: enough to balance the
  /// threads, but none so small that handing it over costs more than it saves.
  int64_t TasksFor(int64_t cycles) const {
    constexpr int64_t kSmallestTask = 3'000;
    constexpr int64_t kBalancingTask = 30'000;
    constexpr int64_t kTasksPerThread = 8;
    if (threads() == 1) return 1;
    if (cycles < threads() * kSmallestTask) return std::max<int64_t>(cycles / kSmallestTask, 1);
    return threads() * std::clamp<int64_t>(cycles / threads() / kBalancingTask, 1, kTasksPerThread);
  }

  /// Runs tasks [0, count), each with `scratch_floats` of aligned memory to itself.
  void For(int64_t count, int64_t scratch_floats, FunctionRef<void(int64_t, float*)> task) {
    // The slack keeps one thread's prefetches out of the next one's lines.
    const int64_t stride = RoundUp(scratch_floats, kAlignment) + kAlignment;
    auto* scratch = reinterpret_cast<float*>(scratch_.Reserve(stride * threads() * sizeof(float)));
    if (pool_ == nullptr) {
      for (int64_t index = 0; index < count; ++index) task(index, scratch);
    } else {
      pool_->For(count, [=](int64_t index, int thread) { task(index, scratch + thread * stride); });
    }
  }

  /// Splits [0, count), which takes about `cycles` in all, into ranges for the threads.
  void ForRanges(int64_t count, int64_t cycles, int64_t scratch_floats,
                 FunctionRef<void(Range, float*)> task) {
    const int64_t parts = std::min(count, TasksFor(cycles));
    For(parts, scratch_floats, [=](int64_t part, float* scratch) {
      task(Range{0, count}.Part(part, parts), scratch);
    });
  }

  /// Memory that carries results from one loop of a kernel to its next.
  float* SharedScratch(int64_t floats) {
    return reinterpret_cast<float*>(shared_.Reserve(floats * sizeof(float)));
  }

 private:
  ThreadPool* pool_;
  PageBuffer scratch_;
  PageBuffer shared_;
};

}  // namespace proa
