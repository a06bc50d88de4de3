#pragma once

#include <atomic>
#include <thread>

#include "proa/cancel.h"

namespace proa::core {

/// The state of a CancelScope, which all the threads that work for that scope look at.
class Watch {
 public:
  /// It is the thread's current one for as long as it lives.
  explicit Watch(CancelWhen when);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// Null outside any scope.
  static Watch* Current();
  /// For a thread that works on another's behalf.
  static void SetCurrent(Watch* watch);

  /// Throws CancelledError if the work of this scope, or of one around it, should stop.
  void Check();

 private:
  CancelWhen when_;
  Watch* outer_;
  std::thread::id owner_ = std::this_thread::get_id();
  double start_;
  double last_asked_;
  std::atomic<bool> is_requested_ = false;
};

/// Called wherever long work can stop. It costs a few nanoseconds.
inline void ThrowIfCancelled() {
  if (Watch* watch = Watch::Current()) watch->Check();
}

}  // namespace proa::core
