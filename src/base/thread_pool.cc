#include "base/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <vector>

#include "base/memory.h"
#include "base/processor.h"

namespace proa::core {
namespace {

/// Outlasts a serial stage and the gap between two calls from Python, yet is soon over once the
/// program turns to other work. Waking a sleeper takes 50 microseconds or more.
constexpr std::chrono::microseconds kSpinTime{500};

/// Spins between looks at the clock, and between offers of the core to other threads.
constexpr int kSpinsPerYield = 256;

/// State of the whole process. It is never destroyed, since engines may outlive static objects.
struct Process {
  std::mutex mutex;
  std::map<int, std::weak_ptr<ThreadPool>> pools;
  std::atomic<int> forks = 0;

  static Process& Get() {
    static Process* const process = [] {
      pthread_atfork([] { Get().mutex.lock(); }, [] { Get().mutex.unlock(); },
                     [] {
                       ++Get().forks;
                       Get().mutex.unlock();
                     });
      return new Process;
    }();
    return *process;
  }
};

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
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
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
  bool IsAlive() const { return forks_ == Process::Get().forks.load(std::memory_order_relaxed); }

  bool TryRun(int64_t count, const Task& task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    task_ = &task;
    unfinished_.store(count, std::memory_order_relaxed);
    const auto threads = static_cast<int64_t>(shares_.size());
    for (int64_t i = 0; i < threads; ++i) {
      shares_[i].Assign((count * i + threads - 1) / threads,
                        (count * (i + 1) + threads - 1) / threads);
    }
    Announce();
    Work(0);
    for (int spins = 1; unfinished_.load(std::memory_order_acquire) != 0; ++spins) {
      spins % kSpinsPerYield == 0 ? std::this_thread::yield() : SpinPause();
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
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
        for (int64_t index = tasks->first; index < tasks->second; ++index) (*task_)(index, thread);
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
    const ScopedFloatMode mode;
    for (uint32_t epoch = AwaitNewEpoch(0); !stopping_; epoch = AwaitNewEpoch(epoch)) Work(thread);
  }

  const int forks_ = Process::Get().forks;
  std::vector<Share> shares_;
  std::vector<std::thread> helpers_;
  std::atomic<bool> stopping_ = false;
  // Each group is written at a different moment of a loop, so each has its own cache lines.
  alignas(2 * kAlignment) std::atomic<bool> busy_ = false;
  alignas(2 * kAlignment) std::atomic<uint32_t> epoch_ = 0;
  std::atomic<int> sleepers_ = 0;
  const Task* task_ = nullptr;
  alignas(2 * kAlignment) std::atomic<int64_t> unfinished_ = 0;
};

std::shared_ptr<ThreadPool> ThreadPool::Shared(int threads) {
  Process& process = Process::Get();
  const std::lock_guard lock(process.mutex);
  std::shared_ptr<ThreadPool> pool = process.pools[threads].lock();
  if (!pool) process.pools[threads] = pool = std::make_shared<ThreadPool>(threads);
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
  for (int64_t index = 0; index < count; ++index) task(index, 0);
}

}  // namespace proa::core
