#include "graph/op.h"

namespace proa::core {

Value Operands::operator[](size_t index) const {
  const Value value = Optional(index);
  Require(static_cast<bool>(value), "operand {} is missing", index);
  return value;
}

Value Operands::Float(size_t index, std::optional<int64_t> rank) const {
  const Value value = (*this)[index];
  Require<UnsupportedError>(value.dtype() == DType::kFloat32,
                            "operand {} is {}, and only float32 is supported", index,
                            value.dtype());
  Require(!rank || value.rank() == *rank, "operand {} must have rank {}, but is {}", index,
          rank.value_or(0), value.type());
  return value;
}

void Operands::RequireFloat(size_t index, const Dims& shape, std::string_view role) const {
  const Value value = Float(index);
  Require(value.shape().size() == shape.size(), "{} must have shape {}, but is {}", role,
          Listed(shape), value.type());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (value.shape()[axis] == shape[axis]) continue;
    sizes().RequireEqual(value.shape()[axis], shape[axis], Format("axis {} of {}", axis, role));
  }
}

FieldMap Op::fields() const {
  FieldMap map;
  Fields fields = Fields::WritingTo(map);
  self_->Visited(fields);
  return map;
}

Op Op::With(FieldMap changes) const {
  Fields reader = Fields::ReadingFrom(changes);
  Op changed = self_->Visited(reader);
  if (changes.empty()) return changed;
  std::vector<std::string> known;
  for (const auto& [key, field] : changed.fields()) known.push_back(key);
  Fail<UnsupportedError>("{} has no attribute '{}'; it has {}", name(), changes.begin()->first,
                         Listed(known));
}

std::string Op::Describe() const {
  const std::string details = self_->Details();
  return details.empty() ? std::string(name()) : Format("{} {}", name(), details);
}

}  // namespace proa::core
