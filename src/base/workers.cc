#include "base/workers.h"

#include <utility>

#include "base/limits.h"

namespace proa::core {

int64_t Workers::TasksFor(int64_t cycles) const {
  // About a microsecond, which is what a handover costs between cores that share a cache.
  constexpr int64_t kSmallestTask = 3'000;
  constexpr int64_t kBalancingTask = 60'000;
  constexpr int64_t kTasksPerThread = 8;
  // Some tens of milliseconds, since a run can be cancelled only between tasks.
  constexpr int64_t kLongestTask = 100'000'000;
  if (threads() == 1) return 1 + cycles / kLongestTask;
  if (cycles < threads() * kSmallestTask) return std::max<int64_t>(cycles / kSmallestTask, 1);
  const int64_t each = cycles / threads();
  return threads() * std::max(std::clamp<int64_t>(each / kBalancingTask, 1, kTasksPerThread),
                              each / kLongestTask);
}

void Workers::StartRun(size_t limit) {
  ++run_;
  claimed_ = 0;
  limit_ = limit;
}

bool Workers::Count(Claim& claim, size_t bytes, size_t capacity) {
  const bool is_first = std::exchange(claim.run, run_) != run_;
  const bool is_oversized =
      is_first &&
      claim.underuse.HasLasted(std::max(std::exchange(claim.bytes, 0), bytes), capacity);
  claimed_ += std::max(bytes, claim.bytes) - claim.bytes;
  claim.bytes = std::max(bytes, claim.bytes);
  Require<LimitError>(limit_ == 0 || claimed_ <= limit_,
                      "the run needs at least {} bytes of workspace, and max_workspace is {}",
                      claimed_, limit_);
  RequireWithin(Limit::kRunBytes, "the run needs at least", claimed_, "bytes of workspace");
  return is_oversized;
}

std::byte* Workers::Reserve(Workspace& workspace, size_t bytes) {
  if (Count(workspace.claim_, bytes, workspace.capacity())) workspace.pages_.Release();
  return workspace.pages_.Reserve(bytes);
}

void Workers::ForSequence(int64_t count, int64_t scratch_floats,
                          FunctionRef<void(int64_t, bool, float*)> task) {
  // The slack keeps one thread's prefetches out of the next one's lines.
  const int64_t stride = RoundUp(scratch_floats, kAlignment) + kAlignment;
  auto* scratch =
      reinterpret_cast<float*>(Reserve(scratch_, CheckedMul(stride, threads() * sizeof(float))));
  most_tasks_ = std::max(most_tasks_, count);
  const int64_t first_serial = std::exchange(next_serial_, next_serial_ + count + 1);
  const auto run = [=, progress = progress_.data()](int64_t index, int thread) {
    const int64_t serial = first_serial + index;
    task(index, std::exchange(progress[thread].last_serial, serial) == serial - 1,
         scratch + thread * stride);
  };
  if (pool_ != nullptr) return pool_->For(count, run);
  for (int64_t index = 0; index < count; ++index) run(index, 0);
}

}  // namespace proa::core
