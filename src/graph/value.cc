#include "graph/value.h"

#include "graph/graph.h"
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

bool Value::HasSoleUse() const {
  return users().size() == 1 && !is_output() &&
         (producer() == nullptr || producer()->region == users()[0]->region);
}

std::optional<double> Value::scalar() const {
  if (constant() == nullptr || constant()->size() != 1) return std::nullopt;
  double element = 0;
  ConvertElements(ViewOf(*constant()), {&element, DType::kFloat64, {}, true});
  return element;
}

}  // namespace proa::core
