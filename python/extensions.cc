// Converters and kernels.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "parts.h"
#include "proa/converter.h"
#include "proa/error.h"
#include "proa/kernel.h"

namespace proa::python {
namespace {

using Text = const std::string&;

/// Python may keep this for longer than the operator lives.
struct LentOp {
  SourceOp* op;

  SourceOp& Get() const {
    if (op == nullptr) throw ModelError("the converter has returned");
    return *op;
  }
};

Registration AddConverter(Text format, Text type, nb::object function) {
  return RegisterConverter(
      format, type, [callback = Callback(std::move(function))](SourceOp& op, Builder& builder) {
        callback.With([&](nb::handle convert) {
          const nb::object lent = nb::cast(LentOp{&op});
          const auto take_back = [](LentOp* own) { own->op = nullptr; };
          const std::unique_ptr<LentOp, decltype(take_back)> loan(nb::cast<LentOp*>(lent));
          convert(lent, Builder(builder));
        });
      });
}

nb::dict ToDict(const Attributes& attributes) {
  nb::dict all;
  for (const auto& [name, attribute] : attributes) all[ToStr(name)] = ToPython(attribute);
  return all;
}

/// Python gets copies, and returns its results, so no array of its can outlive the memory.
KernelFunction KernelOf(nb::object function) {
  return [callback = Callback(std::move(function))](KernelCall& call) {
    callback.With([&](nb::handle kernel) {
      nb::list inputs;
      nb::list outputs;
      for (const TensorView& x : call.inputs) inputs.append(ToPython(Tensor(x)));
      for (const Tensor& y : call.outputs)
        outputs.append(ToPython(TensorInfo{"", y.dtype(), {y.shape().begin(), y.shape().end()}}));
      const nb::object results = kernel(inputs, ToDict(call.attributes), outputs);
      for (size_t i = 0; i < call.outputs.size(); ++i) {
        const Tensor result = CopyOf(nb::str("result"), results[i]);
        if (result.bytes() != call.outputs[i].bytes())
          throw ModelError("a kernel's result has the wrong size");
        std::memcpy(call.outputs[i].data(), result.data(), result.bytes());
      }
    });
  };
}

Registration AddKernel(const KernelInfo& info, nb::object kernel, nb::object covers) {
  const auto filter = [callback = Callback(std::move(covers))](
                          const std::vector<TensorInfo>& operands, const Attributes& attributes) {
    return callback.With([&](nb::handle test) {
      return nb::cast<bool>(test(ToPython(operands), ToDict(attributes)));
    });
  };
  return RegisterKernel(info, KernelOf(std::move(kernel)), filter);
}

Registration AddOperator(Text name, nb::object rule, nb::object kernel) {
  const auto infer = [callback = Callback(std::move(rule))](const std::vector<TensorInfo>& operands,
                                                            const Attributes& attributes) {
    return callback.With([&](nb::handle types) {
      std::vector<TensorInfo> results;
      for (const nb::handle type : types(ToPython(operands), ToDict(attributes))) {
        results.push_back({"", ToDType(nb::cast<std::string>(type[0])), ToSizes(type[1])});
      }
      return results;
    });
  };
  return RegisterOperator(name, infer, KernelOf(std::move(kernel)));
}

nb::dict RunKernel(const KernelInfo& info, int threads, Text instruction_set,
                   const nb::list& operands, nb::handle attributes,
                   const std::vector<std::string>& outputs) {
  Loans loans;
  Arguments arguments;
  for (const nb::handle x : operands) {
    arguments.push_back(x.is_none() ? Argument(kOmitted) : loans.ViewOf(nb::str("operand"), x));
  }
  return python::ToDict(WithoutGil([&, given = ToAttributes(attributes)] {
    return Kernel(info).Run({threads, instruction_set}, arguments, given, outputs);
  }));
}

}  // namespace

void DefineExtensions(nb::module_& module) {
  const nb::class_<Registration> registration(module, "Registration");

  nb::class_<LentOp>(module, "SourceOp")
      .def("inputs", [](const LentOp& lent, Text slot) { return lent.Get().Inputs(slot); })
      .def("input", [](const LentOp& lent, Text slot) { return lent.Get().Input(slot); })
      .def("set_outputs",
           [](const LentOp& lent, Text slot, const std::vector<Value>& values) {
             lent.Get().SetOutputs(slot, values);
           })
      .def("find", [](const LentOp& lent, Text name) {
        const std::optional<Attribute> found = lent.Get().Find(name);
        return found ? ToPython(*found) : nb::none();
      });

  nb::class_<KernelInfo>(module, "KernelInfo")
      .def(nb::init<Text, Text, Text, Text, Text>())
      .def("fields",
           [](const KernelInfo& k) {
             return nb::make_tuple(k.op, k.name, k.device, k.precision, k.layout);
           })
      .def("run", RunKernel);

  module.def("find_kernels", [](Text op, Text device, Text precision, Text layout) {
    std::vector<KernelInfo> infos;
    for (const Kernel& kernel : FindKernels({op, device, precision, layout}))
      infos.push_back(kernel.info());
    return infos;
  });
  module.def("find_kernel", [](Text op, Text device, Text precision, Text layout) {
    return FindKernel({op, device, precision, layout}).info();
  });
  module.def("register_converter", AddConverter);
  module.def("register_kernel", AddKernel);
  module.def("register_operator", AddOperator);
  module.def("load_plugin", [](const nb::bytes& path) { return LoadPlugin(PathOf(path)); });
}

}  // namespace proa::python
