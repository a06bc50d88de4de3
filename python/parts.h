#pragma once

#include <memory>

#include "convert.h"
#include "without_gil.h"

// Each adds its share of proa._core.

namespace proa::python {

void DefineBuilder(nb::module_& module);
void DefineDevice(nb::module_& module);
void DefineEngine(nb::module_& module);
void DefineExtensions(nb::module_& module);
void DefineValidation(nb::module_& module);

/// A Python function that C++ may hold, copy and drop without the GIL.
class Callback {
 public:
  explicit Callback(nb::object function);

  /// Takes the GIL for `use`, which gets the function. A proa.Error becomes the C++ one, and any
  /// other exception a ModelError that quotes it.
  auto With(const auto& use) const {
    const nb::gil_scoped_acquire acquired;
    try {
      return use(*function_);
    } catch (const nb::python_error& error) {
      Rethrow(error);
    }
  }

 private:
  [[noreturn]] static void Rethrow(const nb::python_error& error);

  std::shared_ptr<nb::object> function_;
};

}  // namespace proa::python
