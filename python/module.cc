// proa._core. The package around it holds the public names, their types and their documentation.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <new>
#include <variant>

#include "convert.h"
#include "proa/proa.h"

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
  } catch (const Error& error) {
    Raise("Error", error.what());
  } catch (const std::bad_alloc&) {
    Raise("LimitError", "out of memory");
  }
}

auto WithoutGil(const auto& work) {
  const nb::gil_scoped_release released;
  return work();
}

std::span<const std::byte> SpanOf(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

std::filesystem::path PathOf(const nb::bytes& encoded) {
  return std::string(encoded.c_str(), encoded.size());
}

nb::list Describe(const std::vector<TensorInfo>& tensors) {
  nb::list described;
  for (const TensorInfo& tensor : tensors) {
    nb::list shape;
    for (const Size& size : tensor.shape) {
      if (const auto* name = std::get_if<std::string>(&size)) {
        shape.append(ToStr(*name));
      } else {
        shape.append(std::get<int64_t>(size));
      }
    }
    described.append(nb::make_tuple(ToStr(tensor.name), NameOf(tensor.dtype), nb::tuple(shape),
                                    tensor.lod_level));
  }
  return described;
}

nb::dict Metadata(const Engine& engine) {
  nb::dict metadata;
  for (const auto& [key, value] : engine.metadata()) metadata[ToStr(key)] = ToStr(value);
  return metadata;
}

nb::dict Run(const Engine& engine, nb::handle inputs) {
  const BorrowedTensors borrowed(inputs);
  return ToDict(WithoutGil([&] { return engine.Run(borrowed.views()); }));
}

Engine LoadPath(const nb::bytes& encoded, const Options& options) {
  return WithoutGil([&, path = PathOf(encoded)] { return Load(path, options); });
}

Engine LoadBytes(const nb::bytes& model, const nb::bytes& params, const Options& options) {
  return WithoutGil([&options, model = SpanOf(model), params = SpanOf(params)] {
    return LoadFromMemory(model, params, options);
  });
}

nb::dict Read(const nb::bytes& encoded) {
  return ToDict(WithoutGil([path = PathOf(encoded)] { return ReadTensors(path); }));
}

void Write(const nb::bytes& encoded, nb::handle tensors) {
  const BorrowedTensors borrowed(tensors);
  WithoutGil([&, path = PathOf(encoded)] { WriteTensors(path, borrowed.views()); });
}

void Define(nb::module_& module) {
  // An engine that is still alive when Python exits is no fault to print about.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(TranslateException);

  nb::class_<Options>(module, "Options")
      .def(nb::init<int, std::string, std::string, std::string>())
      .def_ro("threads", &Options::threads)
      .def_ro("precision", &Options::precision)
      .def_ro("device", &Options::device)
      .def_ro("instruction_set", &Options::instruction_set);

  nb::class_<Engine>(module, "Engine")
      .def("inputs", [](const Engine& engine) { return Describe(engine.inputs()); })
      .def("outputs", [](const Engine& engine) { return Describe(engine.outputs()); })
      .def("metadata", Metadata)
      .def("options", &Engine::options)
      .def("run", Run, nb::arg().none());

  module.def("load_path", LoadPath);
  module.def("load_bytes", LoadBytes);
  module.def("read_tensors", Read);
  module.def("write_tensors", Write, nb::arg(), nb::arg().none());
  module.def("instruction_sets", InstructionSets);
  module.def("version", Version);
}

}  // namespace
}  // namespace proa::python

NB_MODULE(_core, module) { proa::python::Define(module); }
