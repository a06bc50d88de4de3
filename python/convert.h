#pragma once

// Conversions between Python's values and proa's. All of them need the GIL.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string>
#include <vector>

#include "proa/tensor.h"

namespace proa::python {

namespace nb = nanobind;

/// A model's names need not be valid UTF-8. By default, as in file names, stray bytes become lone
/// surrogates, which turn back into the same bytes.
nb::str ToStr(const std::string& text, const char* on_error = "surrogateescape");

/// Views of a mapping's arrays, which are kept alive. The views may be read without the GIL.
class BorrowedTensors {
 public:
  explicit BorrowedTensors(nb::handle mapping);

  const std::vector<NamedView>& views() const { return views_; }

 private:
  std::vector<nb::bytes> names_;
  std::vector<nb::ndarray<nb::ro>> arrays_;
  std::vector<NamedView> views_;
};

/// NumPy arrays that take over the tensors' memory.
nb::dict ToDict(const Tensors& tensors);

}  // namespace proa::python
