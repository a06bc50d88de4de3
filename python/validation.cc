#include "proa/validation.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "parts.h"

namespace proa::python {
namespace {

using Text = const std::string&;
using Slots = const std::map<std::string, std::vector<std::string>>&;

nb::dict ByName(const std::vector<Validation::Output>& list) {
  nb::dict errors;
  for (const auto& [name, error] : list) errors[ToStr(name)] = error;
  return errors;
}

nb::tuple ToTuple(const Validation& result) {
  return nb::make_tuple(result.passed, ByName(result.outputs), ToStr(result.node),
                        result.node_error, ToStr(result.culprit), ToStr(result.message),
                        ByName(result.layers));
}

nb::tuple ValidateModel(const nb::bytes& model, nb::handle inputs, nb::handle expected,
                        const Options& options, std::optional<double> tolerance, uint64_t seed) {
  return ToTuple(
      WithoutGil([&, path = PathOf(model), given = CopiesOf(inputs), wanted = CopiesOf(expected)] {
        return Validate(path, given, wanted, {options, tolerance, seed});
      }));
}

}  // namespace

void DefineValidation(nb::module_& module) {
  nb::class_<OpValidator>(module, "OpValidator")
      .def("__init__",
           [](OpValidator* self, Text type, Slots inputs, Slots outputs, nb::handle attributes,
              const Options& options, std::optional<double> tolerance, uint64_t seed) {
             new (self) OpValidator({type, inputs, outputs, ToAttributes(attributes)},
                                    {options, tolerance, seed});
           })
      .def("random",
           [](OpValidator& self, bool is_parameter, Text name, nb::handle shape, Text dtype,
              double low, double high, int lod_level) {
             const RandomData data = {ToDType(dtype), low, high, lod_level};
             is_parameter ? self.Parameter(name, nb::cast<Shape>(shape), data)
                          : self.Input(name, ToSizes(shape), data);
           })
      .def("given",
           [](OpValidator& self, bool is_parameter, Text name, nb::handle value) {
             const Tensor tensor = CopyOf(ToStr(name), value);
             is_parameter ? self.Parameter(name, tensor) : self.Input(name, tensor);
           })
      .def("output", [](OpValidator& self, Text name) { self.Output(name); })
      .def(
          "validate",
          [](OpValidator copy, int64_t batch, nb::handle oracle) {
            if (!oracle.is_none())
              copy.SetOracle(
                  [&](const Tensors& operands) { return CopiesOf(oracle(ToDict(operands))); });
            return ToTuple(copy.Validate(batch));
          },
          nb::arg(), nb::arg().none());

  module.def("validate", ValidateModel);
}

}  // namespace proa::python
