#include "proa/builder.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "parts.h"

namespace proa::python {

void DefineBuilder(nb::module_& module) {
  using Pair = std::array<int64_t, 2>;
  using Text = const std::string&;
  using Values = std::vector<Value>;

  nb::class_<Value>(module, "Value").def(nb::init<>()).def("info", [](const Value& x) {
    return ToPython(x.info());
  });

  // The builder reads constants in place, so Python's side keeps this until the engine is built.
  nb::class_<Loans>(module, "Loans").def(nb::init<>());

  nb::class_<Builder>(module, "Builder")
      .def(nb::init<>())
      .def("input",
           [](Builder& b, Text name, Text dtype, nb::handle shape, int lod_level) {
             return b.Input(name, ToDType(dtype), ToSizes(shape), lod_level);
           })
      .def("sparse_input",
           [](Builder& b, Text name, nb::handle rows, nb::handle columns) {
             return b.SparseInput(name, ToSize(rows), ToSize(columns));
           })
      .def("constant",
           [](Builder& b, nb::handle weights, Loans& loans) {
             return b.Constant(loans.ViewOf(nb::str("constant"), weights));
           })
      .def("scalar",
           [](Builder& b, double value, Text dtype) { return b.Scalar(value, ToDType(dtype)); })
      .def("output", &Builder::Output)
      .def("build", &Builder::Build)
      .def("add", &Builder::Add)
      .def("sub", &Builder::Sub)
      .def("mul", &Builder::Mul)
      .def("div", &Builder::Div)
      .def("activation", &Builder::Activation)
      .def("cast", [](Builder& b, const Value& x, Text dtype) { return b.Cast(x, ToDType(dtype)); })
      .def("matmul", [](Builder& b, const Value& x, const Value& y, bool transpose_x,
                        bool transpose_y) { return b.MatMul(x, y, {transpose_x, transpose_y}); })
      .def("conv",
           [](Builder& b, const Value& x, const Value& weights, const Value& bias, Pair strides,
              Pair padding, Pair dilations, int64_t groups) {
             return b.Conv(x, weights, bias, {strides, padding, dilations, groups});
           })
      .def("pool", [](Builder& b, const Value& x, Text kind, Pair window, Pair strides,
                      Pair padding) { return b.Pool(x, {kind, window, strides, padding}); })
      .def("softmax", &Builder::Softmax)
      .def("layer_norm", &Builder::LayerNorm)
      .def("reduce", &Builder::Reduce)
      .def("reshape", [](Builder& b, const Value& x,
                         nb::handle shape) { return b.Reshape(x, ToSizes(shape)); })
      .def("transpose", &Builder::Transpose)
      .def("concat", &Builder::Concat)
      .def("slice", [](Builder& b, const Value& x, int64_t axis, nb::handle start, nb::handle end,
                       int64_t step) { return b.Slice(x, axis, ToSize(start), ToSize(end), step); })
      .def("gather", &Builder::Gather)
      .def("sequence_pool", &Builder::SequencePool)
      .def("ends", &Builder::Ends)
      .def("with_lod", &Builder::WithLod)
      .def("apply",
           [](Builder& b, Text op, const Values& operands, nb::handle attributes) {
             return b.Apply(op, operands, ToAttributes(attributes));
           })
      .def("apply_paddle", [](Builder& b, Text type, const std::map<std::string, Values>& inputs,
                              nb::handle attributes, const std::vector<std::string>& outputs) {
        return b.ApplyPaddle(type, inputs, ToAttributes(attributes), outputs);
      });
}

}  // namespace proa::python
