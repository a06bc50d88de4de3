#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "proa/error.h"
#include "proa/export.h"

namespace proa {

namespace core {
class Watch;
}

/// Work that a CancelScope has stopped.
class PROA_API CancelledError : public Error {
 public:
  using Error::Error;
};

/// When work should stop.
struct CancelWhen {
  /// Once this many seconds have passed since the scope began.
  std::optional<double> timeout = {};
  /// Once this returns true. The scope's own thread asks it every 50 ms of work.
  std::function<bool()> requested = {};
};

/// While it lives, the loads and runs that this thread starts end with CancelledError once the
/// condition is met. Scopes may nest, and each must be a local variable.
class PROA_API CancelScope {
 public:
  explicit CancelScope(CancelWhen when);
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
  ~CancelScope();

 private:
  std::unique_ptr<core::Watch> watch_;
};

}  // namespace proa
