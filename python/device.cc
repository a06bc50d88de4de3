// Tensors in a GPU's memory.

#include "proa/device.h"

#include "parts.h"

namespace proa::python {

void DefineDevice(nb::module_& module) {
  nb::class_<Tensor>(module, "DeviceTensor")
      .def("info",
           [](const Tensor& tensor) {
             return ToPython(
                 TensorInfo{"", tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()}});
           })
      .def("device", &Tensor::device)
      .def("capsule", CapsuleOf);

  module.def(
      "copy_to",
      [](int device, nb::handle value) {
        Loans loans(kDefaultStream);
        const Argument view = loans.ViewOf(nb::str("array"), value);
        return ToPython(WithoutGil([&] { return CopyTo(device, view.dense()); }));
      },
      nb::arg(), nb::arg().none());
  module.def("order_streams", [](int device, intptr_t earlier, intptr_t later) {
    OrderStreams(device, StreamOf(earlier), StreamOf(later));
  });
}

}  // namespace proa::python
