#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "parts.h"
#include "proa/tensor_file.h"

namespace proa::python {
namespace {

std::span<const std::byte> SpanOf(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

nb::dict Metadata(const Engine& engine) {
  nb::dict metadata;
  for (const auto& [key, value] : engine.metadata()) metadata[ToStr(key)] = ToStr(value);
  return metadata;
}

Loans LoansFor(const Engine& engine, intptr_t stream = kDefaultStream) {
  return engine.options().device == "cpu" ? Loans() : Loans(stream);
}

nb::dict Run(const Engine& engine, nb::handle inputs, nb::handle out,
             std::optional<intptr_t> stream, std::optional<double> timeout,
             nb::handle is_cancelled) {
  Loans loans = LoansFor(engine, stream.value_or(kDefaultStream));
  const RunOptions options = {stream ? std::optional(StreamOf(*stream)) : std::nullopt};
  const std::vector<NamedView> views = loans.ViewsOf(inputs);
  const std::vector<OutputBuffer> buffers =
      out.is_none() ? std::vector<OutputBuffer>() : loans.BuffersOf(out);
  return ToDict(
      WithoutGil([&] { return engine.Run(views, buffers, options); }, timeout, is_cancelled));
}

nb::list RunMany(const Engine& engine, const nb::list& requests, std::optional<double> timeout,
                 nb::handle is_cancelled) {
  Loans loans = LoansFor(engine);
  std::vector<std::vector<NamedView>> views;
  for (const nb::handle request : requests) views.push_back(loans.ViewsOf(request));
  nb::list results;
  for (const Tensors& outputs :
       WithoutGil([&] { return engine.RunMany(views); }, timeout, is_cancelled))
    results.append(ToDict(outputs));
  return results;
}

nb::dict OutputShapes(const Engine& engine,
                      const std::vector<std::tuple<std::string, Shape, Shape>>& inputs) {
  std::vector<NamedShape> given;
  for (const auto& [name, shape, sequences] : inputs) given.push_back({name, shape, sequences});
  nb::dict shapes;
  for (const NamedShape& output : engine.OutputShapes(given))
    shapes[ToStr(output.name)] = nb::tuple(nb::cast(output.shape));
  return shapes;
}

void Save(const Engine& engine, const nb::bytes& encoded) {
  WithoutGil([&, path = PathOf(encoded)] { engine.Save(path); });
}

nb::bytes SaveToBytes(const Engine& engine) {
  const std::vector<std::byte> bytes = WithoutGil([&] { return engine.SaveToMemory(); });
  return nb::bytes(bytes.data(), bytes.size());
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
  Loans loans;
  WithoutGil(
      [views = loans.ViewsOf(tensors), path = PathOf(encoded)] { WriteTensors(path, views); });
}

/// A Python stream as the buffer of a C++ one. It reads no further than it is asked to.
class StreamBuffer final : public std::streambuf {
 public:
  explicit StreamBuffer(nb::handle stream) : stream_(stream) {}

 private:
  std::streamsize xsgetn(char* to, std::streamsize count) override {
    std::streamsize done = 0;
    while (done < count) {
      const nb::bytes piece(stream_.attr("read")(count - done));
      if (piece.size() == 0 || std::cmp_greater(piece.size(), count - done)) break;
      done = std::copy_n(piece.c_str(), piece.size(), to + done) - to;
    }
    return done;
  }

  nb::handle stream_;
};

nb::tuple ReadOne(nb::handle file) {
  StreamBuffer buffer(file);
  std::istream stream(&buffer);
  stream.exceptions(std::ios::badbit);
  const auto [name, tensor] = ReadTensor(stream);
  return nb::make_tuple(ToStr(name), ToPython(tensor));
}

nb::bytes SerializeOne(nb::handle named) {
  std::ostringstream stream;
  WriteTensor(stream, Loans().ViewsOf(named).at(0));
  return nb::bytes(stream.view().data(), stream.view().size());
}

}  // namespace

void DefineEngine(nb::module_& module) {
  nb::class_<Pixels>(module, "Pixels")
      .def(nb::init<float, std::vector<float>, std::vector<float>, bool>());

  nb::class_<Options>(module, "Options")
      .def(nb::init<int, std::string, std::string, std::string, int64_t, int64_t,
                    std::map<std::string, Pixels>, std::map<std::string, int64_t>,
                    std::vector<std::string>>())
      .def_ro("threads", &Options::threads)
      .def_ro("precision", &Options::precision)
      .def_ro("keep_fp32", &Options::keep_fp32)
      .def_ro("device", &Options::device)
      .def_ro("instruction_set", &Options::instruction_set)
      .def_ro("max_batch", &Options::max_batch)
      .def_ro("max_workspace", &Options::max_workspace);

  nb::class_<Engine>(module, "Engine")
      .def("inputs", [](const Engine& engine) { return ToPython(engine.inputs()); })
      .def("outputs", [](const Engine& engine) { return ToPython(engine.outputs()); })
      .def("metadata", Metadata)
      .def("options", &Engine::options)
      .def("output_shapes", OutputShapes)
      .def("run", Run, nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
           nb::arg().none())
      .def("run_many", RunMany, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("save", Save)
      .def("to_bytes", SaveToBytes);

  module.def("load_path", LoadPath);
  module.def("load_bytes", LoadBytes);
  module.def("read_tensors", Read);
  module.def("write_tensors", Write, nb::arg(), nb::arg().none());
  module.def("read_tensor", ReadOne);
  module.def("serialize_tensor", SerializeOne);
}

}  // namespace proa::python
