#include "graph/value.h"

#include "tensor/elements.h"

namespace proa::core {

std::string ToString(const TensorType& type) {
  return Format("{}{}", type.dtype, Listed(type.shape));
}

int64_t NormalizeAxis(int64_t axis, int64_t rank) {
  Require(-rank <= axis && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

const Dim& Value::dim(int64_t axis) const { return shape()[NormalizeAxis(axis, rank())]; }

std::optional<double> Value::scalar() const {
  if (constant() == nullptr || constant()->size() != 1) return std::nullopt;
  double element = 0;
  ConvertElements(ViewOf(*constant()), {&element, DType::kFloat64, {}, true});
  return element;
}

}  // namespace proa::core
