#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/function_ref.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace proa::core {

/// The integers [begin, end).
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  constexpr int64_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;

  /// One of `parts` nearly equal pieces.
  Range Part(int64_t index, int64_t parts) const {
    return {begin + size() * index / parts, begin + size() * (index + 1) / parts};
  }
};

/// The most bytes that the run `run` has asked of some working memory.
struct Claim {
  size_t bytes = 0;
  int64_t run = -1;
  Underuse underuse = {};
};

/// A part of a run's working memory, which Workers::Reserve hands out.
class Workspace {
 public:
  size_t capacity() const { return pages_.capacity(); }

 private:
  friend class Workers;

  PageBuffer pages_;
  Claim claim_;
};

/// What one run computes with: a pool's threads, and scratch memory of its own.
class Workers {
 public:
  /// With no pool, everything runs on the caller.
  explicit Workers(ThreadPool* pool = nullptr) : pool_(pool), progress_(threads()) {}

  int threads() const { return pool_ != nullptr ? pool_->threads() : 1; }

  /// How many tasks to make of work that takes about `cycles` on one core: enough to balance the
  /// threads, but none so small that handing it over costs more than it saves.
  int64_t TasksFor(int64_t cycles) const;

  /// Runs tasks [0, count), each with `scratch_floats` of aligned memory to itself. A task is told
  /// whether it follows the one before it on the same thread, and so finds that one's scratch.
  void ForSequence(int64_t count, int64_t scratch_floats,
                   FunctionRef<void(int64_t task, bool follows, float* scratch)> task);

  void For(int64_t count, int64_t scratch_floats, FunctionRef<void(int64_t, float*)> task) {
    ForSequence(count, scratch_floats,
                [=](int64_t index, bool, float* scratch) { task(index, scratch); });
  }

  /// Splits [0, count), which takes about `cycles` in all, into ranges for the threads.
  void ForRanges(int64_t count, int64_t cycles, int64_t scratch_floats,
                 FunctionRef<void(Range, float*)> task) {
    const int64_t parts = std::min(count, TasksFor(cycles));
    For(parts, scratch_floats,
        [=](int64_t part, float* scratch) { task(Range{0, count}.Part(part, parts), scratch); });
  }

  /// The tasks of the largest loop since the last call, for profiles.
  int64_t TakeMostTasks() { return std::exchange(most_tasks_, 1); }

  /// Memory that carries results from one loop of a kernel to its next.
  float* SharedScratch(int64_t floats) {
    return reinterpret_cast<float*>(Reserve(shared_, floats * sizeof(float)));
  }

  /// Starts to count working memory anew. A `limit` of 0 is none.
  void StartRun(size_t limit);
  /// Returns at least `bytes`, and may invalidate earlier results for that workspace. Throws
  /// LimitError if the run then needs more than its limit, whatever earlier runs have left.
  std::byte* Reserve(Workspace& workspace, size_t bytes);
  /// Only counts the bytes, for working memory that lies elsewhere. True if its `capacity` has
  /// long been too much, and nothing in it is in use.
  bool Count(Claim& claim, size_t bytes, size_t capacity);

  size_t MemoryBytes() const { return scratch_.capacity() + shared_.capacity(); }

 private:
  struct alignas(kAlignment) Progress {
    int64_t last_serial = -1;
  };

  ThreadPool* pool_;
  /// By thread.
  std::vector<Progress> progress_;
  /// Counts the tasks of all loops, with a gap between one loop and the next.
  int64_t next_serial_ = 1;
  int64_t most_tasks_ = 1;
  Workspace scratch_;
  Workspace shared_;
  int64_t run_ = 0;
  size_t claimed_ = 0;
  size_t limit_ = 0;
};

}  // namespace proa::core
