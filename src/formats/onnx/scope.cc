#include "formats/onnx/scope.h"

#include <algorithm>

namespace proa::core::onnx {

Scope Scope::Within(const Scope& outer) {
  Scope inner(outer.opset_);
  inner.outer_ = &outer;
  return inner;
}

void Scope::Define(std::string_view name, Value value, const NodeProto* producer) {
  Require(!name.empty(), "an input or an initializer has no name");
  Require(values_.emplace(name, Definition{value, producer}).second, "'{}' is defined twice", name);
}

Value Scope::Find(std::string_view name) const {
  if (name.empty()) return {};
  const auto found = values_.find(std::string(name));
  if (found == values_.end()) {
    if (outer_ == nullptr) Fail("'{}' is used before anything defines it", name);
    return outer_->Find(name);
  }
  const auto [value, producer] = found->second;
  if (value || producer == nullptr) return value;
  Fail<UnsupportedError>("output {} ('{}') of {} is not supported",
                         std::ranges::find(producer->outputs, name) - producer->outputs.begin(),
                         name, Describe(*producer));
}

Scope::Argument Scope::Resolve(const AttributeProto& attribute) const {
  if (attribute.reference.empty()) return {&attribute, this};
  if (outer_ != nullptr) return outer_->Resolve(attribute);
  const auto found = arguments_.find(attribute.reference);
  return found != arguments_.end() ? found->second : Argument();
}

std::string Describe(const NodeProto& node) {
  const bool unnamed = node.name.empty() && !node.outputs.empty();
  return Format("{} '{}'", node.type, unnamed ? node.outputs[0] : node.name);
}

}  // namespace proa::core::onnx
