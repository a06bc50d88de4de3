#include "ops/custom.h"

#include "base/registry.h"
#include "base/variant.h"

namespace proa::core {

Custom Custom::Named(std::string_view type) {
  for (CustomDefinition& definition : Registry<CustomDefinition>::All()) {
    if (definition.type == type) return {std::move(definition)};
  }
  Fail<UnsupportedError>("there is no operator '{}', built in or registered", type);
}

std::vector<TensorType> Custom::Infer(const Operands& in) const {
  Require(static_cast<bool>(definition.infer), "a custom operator must name its type");
  return definition.infer(in, *attributes);
}

void Custom::Visit(Fields& field) {
  std::string type = definition.type;
  field("@type", type);
  if (type != definition.type) definition = Named(type).definition;
  FieldMap rest;
  for (const auto& [name, value] : *attributes) rest.emplace(name, Copied(value));
  field.Rest(rest);
  attributes = std::make_shared<FieldMap>(std::move(rest));
}

}  // namespace proa::core
