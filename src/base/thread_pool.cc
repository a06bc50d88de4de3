#include "base/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <csignal>
#include <exception>
#include <map>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "base/memory.h"
#include "base/process_lock.h"
#include "base/processor.h"
#include "base/watch.h"

namespace proa::core {
namespace {

/// Outlasts a serial stage and the gap between two calls from Python, yet is soon over once the
/// program turns to other work. Waking a sleeper takes 50 microseconds or more.
constexpr std::chrono::microseconds kSpinTime{500};

/// Spins between looks at the clock, and between offers of the core to other threads.
constexpr int kSpinsPerYield = 256;

/// The tasks [begin, end) that remain of one thread's share, packed into one atomic word.
class alignas(2 * kAlignment) Share {
 public:
  using Tasks = std::pair<int64_t, int64_t>;

  void Assign(uint64_t begin, uint64_t end) {
    range_.store(end << 32 | begin, std::memory_order_release);
  }

  /// The owner takes one task from the front. Another thread takes the back half, so that it too
  /// runs neighbouring tasks in order.
  std::optional<Tasks> Take(bool is_owner) {
    uint64_t range = range_.load(std::memory_order_relaxed);
    while (true) {
      const uint64_t begin = range & UINT32_MAX;
      const uint64_t end = range >> 32;
      if (begin >= end) return std::nullopt;
      const uint64_t middle = (begin + end) / 2;
      const uint64_t rest = is_owner ? range + 1 : middle << 32 | begin;
      if (range_.compare_exchange_weak(range, rest, std::memory_order_acquire)) {
        return is_owner ? Tasks(begin, begin + 1) : Tasks(middle, end);
      }
    }
  }

 private:
  std::atomic<uint64_t> range_ = 0;
};

}  // namespace

class ThreadPool::Crew {
 public:
  explicit Crew(int threads) : shares_(threads) {
    helpers_.reserve(threads - 1);
    try {
      for (int thread = 1; thread < threads; ++thread) {
        helpers_.emplace_back([this, thread] { Serve(thread); });
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The shares of helpers that could not start are stolen, like those of late ones.
    }
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    stopping_ = true;
    Announce();
    for (std::thread& helper : helpers_) helper.join();
  }

  /// False in the child of a fork, which inherits this object but none of its threads.
  bool IsAlive() const { return forks_ == ForkCount(); }

  bool TryRun(int64_t count, const Task& task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    task_ = &task;
    watch_ = Watch::Current();
    unfinished_.store(count, std::memory_order_relaxed);
    const auto threads = static_cast<int64_t>(shares_.size());
    for (int64_t i = 0; i < threads; ++i) {
      shares_[i].Assign((count * i + threads - 1) / threads,
                        (count * (i + 1) + threads - 1) / threads);
    }
    Announce();
    Work(0);
    for (int spins = 1; unfinished_.load(std::memory_order_acquire) != 0; ++spins) {
      SpinPause();
      if (spins % kSpinsPerYield != 0) continue;
      // Only the caller may ask whether to stop, and a helper's task may be a whole run.
      Attempt(ThrowIfCancelled);
      std::this_thread::yield();
    }
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    if (failure) has_failed_ = false;
    busy_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  /// Keeps a loop's first exception for its caller.
  void Attempt(const auto& work) {
    try {
      work();
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void Announce() {
    ++epoch_;
    if (sleepers_ > 0) syscall(SYS_futex, &epoch_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  // A thread that is late for one loop may take a task of the next. That is sound: it reads
  // `task_` only while it holds an unfinished task, and until then the loop cannot end.
  void Work(int thread) {
    const auto threads = static_cast<int>(shares_.size());
    int64_t finished = 0;
    for (int i = 0; i < threads; ++i) {
      Share& share = shares_[(thread + i) % threads];
      while (const auto tasks = share.Take(/*is_owner=*/i == 0)) {
        Watch::SetCurrent(watch_);
        Attempt([&] {
          for (int64_t index = tasks->first; index < tasks->second && !has_failed_; ++index) {
            ThrowIfCancelled();
            (*task_)(index, thread);
          }
        });
        finished += tasks->second - tasks->first;
      }
    }
    if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }

  uint32_t AwaitNewEpoch(uint32_t seen) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (uint32_t spins = 1;; ++spins) {
      if (const uint32_t epoch = epoch_; epoch != seen) return epoch;
      if (spins % kSpinsPerYield != 0) {
        SpinPause();
      } else if (std::chrono::steady_clock::now() < deadline) {
        std::this_thread::yield();
      } else {
        ++sleepers_;
        syscall(SYS_futex, &epoch_, FUTEX_WAIT_PRIVATE, seen, nullptr);
        --sleepers_;
      }
    }
  }

  void Serve(int thread) {
    pthread_setname_np(pthread_self(), "proa");
    // The host's signals are for its own threads. Faults and profilers still reach this one.
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGPROF}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    const ScopedFloatMode mode;
    for (uint32_t epoch = AwaitNewEpoch(0); !stopping_; epoch = AwaitNewEpoch(epoch)) Work(thread);
  }

  const int forks_ = ForkCount();
  std::vector<Share> shares_;
  std::vector<std::thread> helpers_;
  std::atomic<bool> stopping_ = false;
  // Each group is written at a different moment of a loop, so each has its own cache lines.
  alignas(2 * kAlignment) std::atomic<bool> busy_ = false;
  std::exception_ptr failure_;
  alignas(2 * kAlignment) std::atomic<uint32_t> epoch_ = 0;
  std::atomic<int> sleepers_ = 0;
  const Task* task_ = nullptr;
  Watch* watch_ = nullptr;
  std::atomic<bool> has_failed_ = false;
  alignas(2 * kAlignment) std::atomic<int64_t> unfinished_ = 0;
};

std::shared_ptr<ThreadPool> ThreadPool::Shared(int threads) {
  const std::scoped_lock lock(ProcessMutex());
  // Never destroyed, since a static object's destructor may load a model.
  static auto& pools = *new std::map<int, std::weak_ptr<ThreadPool>>;
  std::shared_ptr<ThreadPool> pool = pools[threads].lock();
  if (!pool) pools[threads] = pool = std::make_shared<ThreadPool>(threads);
  return pool;
}

ThreadPool::ThreadPool(int threads) : threads_(threads) {}

ThreadPool::~ThreadPool() {
  if (const Crew* crew = crew_; crew != nullptr && crew->IsAlive()) delete crew;
}

ThreadPool::Crew* ThreadPool::CurrentCrew() {
  Crew* crew = crew_.load(std::memory_order_acquire);
  if (crew != nullptr && crew->IsAlive()) return crew;
  // A crew from before a fork is abandoned, because its threads can never be joined.
  auto fresh = std::make_unique<Crew>(threads_);
  return crew_.compare_exchange_strong(crew, fresh.get()) ? fresh.release() : crew;
}

void ThreadPool::For(int64_t count, Task task) {
  if (threads_ > 1 && count > 1 && count <= UINT32_MAX && CurrentCrew()->TryRun(count, task)) {
    return;
  }
  for (int64_t index = 0; index < count; ++index) {
    ThrowIfCancelled();
    task(index, 0);
  }
}

}  // namespace proa::core
