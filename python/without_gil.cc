#include "without_gil.h"

#include <unistd.h>

namespace proa::python {

namespace nb = nanobind;

bool Interruption::IsDue() {
  // Python handles signals on its first thread alone.
  if (is_requested_.is_none() && gettid() != getpid()) return false;
  const nb::gil_scoped_acquire acquired;
  try {
    if (PyErr_CheckSignals() != 0) nb::raise_python_error();
    return !is_requested_.is_none() && static_cast<bool>(nb::bool_(is_requested_()));
  } catch (const nb::python_error&) {
    raised_ = std::current_exception();
    return true;
  }
}

}  // namespace proa::python
