// proa._core. The package around it holds the public names, their types and their documentation.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <new>

#include "parts.h"
#include "proa/capabilities.h"
#include "proa/error.h"
#include "proa/limits.h"

namespace proa::python {
namespace {

void Raise(const char* type, const char* message) {
  // Unlike a name, a message must always be printable.
  const nb::str text = ToStr(message, "backslashreplace");
  PyErr_SetObject(nb::module_::import_("proa._errors").attr(type).ptr(), text.ptr());
}

void TranslateException(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const ModelError& error) {
    Raise("ModelError", error.what());
  } catch (const UnsupportedError& error) {
    Raise("UnsupportedError", error.what());
  } catch (const InputError& error) {
    Raise("InputError", error.what());
  } catch (const LimitError& error) {
    Raise("LimitError", error.what());
  } catch (const CancelledError& error) {
    Raise("CancelledError", error.what());
  } catch (const Error& error) {
    Raise("Error", error.what());
  } catch (const std::bad_alloc&) {
    Raise("LimitError", "out of memory");
  }
}

}  // namespace

Callback::Callback(nb::object function)
    : function_(new nb::object(std::move(function)), [](nb::object* held) {
        if (!nb::is_alive()) return;
        const nb::gil_scoped_acquire acquired;
        delete held;
      }) {}

void Callback::Rethrow(const nb::python_error& error) {
  const auto is = [&](const char* type) {
    return error.matches(nb::module_::import_("proa._errors").attr(type));
  };
  const std::string message = is("Error") ? nb::str(error.value()).c_str() : error.what();
  if (is("UnsupportedError")) throw UnsupportedError(message);
  if (is("InputError")) throw InputError(message);
  if (is("LimitError")) throw LimitError(message);
  throw ModelError(message);
}

}  // namespace proa::python

NB_MODULE(_core, module) {
  using namespace proa::python;
  // An engine that is still alive when Python exits is no fault to print about.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(TranslateException);
  DefineDevice(module);
  DefineEngine(module);
  DefineBuilder(module);
  DefineExtensions(module);
  DefineValidation(module);
  module.def("instruction_sets", proa::InstructionSets);
  module.def("limits", proa::Limits);
  module.def("set_limit", proa::SetLimit);
  module.def("version", proa::Version);
}
