#include "ops/sizes.h"

#include "tensor/elements.h"

namespace proa::core {

void Sizes::Visit(Fields& field) {
  field("elements", elements);
  field("shape", shape);
  field("dtype", dtype);
}

TensorType Sizes::Infer(const Operands&) const {
  Require(dtype == DType::kInt32 || dtype == DType::kInt64 || dtype == DType::kBool,
          "sizes cannot be {}", dtype);
  Require(CheckedSize(dtype, shape) == std::ssize(elements), "{} sizes do not fill shape {}",
          elements.size(), Listed(shape));
  return {dtype, {shape.begin(), shape.end()}};
}

void Sizes::Reference(const Call& call) const {
  ConvertElements({const_cast<int64_t*>(call.parameters.data()), DType::kInt64, shape, true},
                  call.outputs[0]);
}

void BindSizes::Visit(Fields& field) { field("symbols", symbols); }

std::vector<TensorType> BindSizes::Infer(const Operands& in) const {
  Require(in[0].dtype() == DType::kInt64 && Product(in[0].shape()) == std::ssize(symbols),
          "cannot read {} sizes from {}", symbols.size(), in[0].type());
  return {};
}

}  // namespace proa::core
