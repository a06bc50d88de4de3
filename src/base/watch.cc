#include "base/watch.h"

#include <ctime>

#include "base/check.h"

namespace proa {
namespace core {
namespace {

/// Seldom enough that a callback may wait for a lock, such as Python's.
constexpr double kSecondsBetweenAsks = 0.05;

constinit thread_local Watch* current = nullptr;

/// Right to a few milliseconds, and several times cheaper to read than the steady clock.
double CoarseSeconds() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

}  // namespace

Watch::Watch(CancelWhen when)
    : when_(std::move(when)), outer_(current), start_(CoarseSeconds()), last_asked_(start_) {
  Require<InputError>(when_.timeout.value_or(0) >= 0, "the timeout must be 0 seconds or more");
  current = this;
}

Watch::~Watch() { current = outer_; }

Watch* Watch::Current() { return current; }

void Watch::SetCurrent(Watch* watch) { current = watch; }

void Watch::Check() {
  const double now = CoarseSeconds();
  if (when_.timeout && now - start_ >= *when_.timeout)
    Fail<CancelledError>("stopped by the timeout of {} s", *when_.timeout);
  if (when_.requested && std::this_thread::get_id() == owner_ &&
      now - last_asked_ >= kSecondsBetweenAsks && !is_requested_) {
    last_asked_ = now;
    is_requested_ = when_.requested();
  }
  Require<CancelledError>(!is_requested_, "stopped on request");
  if (outer_ != nullptr) outer_->Check();
}

}  // namespace core

CancelScope::CancelScope(CancelWhen when)
    : watch_(std::make_unique<core::Watch>(std::move(when))) {}

CancelScope::~CancelScope() = default;

}  // namespace proa
