#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <optional>

#include "proa/cancel.h"

namespace proa::python {

/// Decides when work that runs without the GIL should end.
class Interruption {
 public:
  /// `is_requested` is None, or a function that returns whether to stop.
  explicit Interruption(nanobind::handle is_requested) : is_requested_(is_requested) {}

  /// Takes the GIL to run Python's signal handlers and to ask that function.
  bool IsDue();
  /// Throws what one of those raised, such as KeyboardInterrupt.
  void RethrowIfRaised() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  nanobind::handle is_requested_;
  std::exception_ptr raised_;
};

/// Ctrl-C stops the work, as does any other signal whose handler raises.
auto WithoutGil(const auto& work, std::optional<double> timeout = {},
                nanobind::handle is_requested = Py_None) {
  Interruption interruption(is_requested);
  try {
    const nanobind::gil_scoped_release released;
    const CancelScope scope({timeout, [&] { return interruption.IsDue(); }});
    return work();
  } catch (...) {
    interruption.RethrowIfRaised();
    throw;
  }
}

}  // namespace proa::python
