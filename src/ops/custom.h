#pragma once

#include <functional>
#include <memory>

#include "graph/op.h"

namespace proa::core {

/// An operator that a user has added to the Registry.
struct CustomDefinition {
  std::string type;
  std::function<std::vector<TensorType>(const Operands&, const FieldMap&)> infer;
  std::function<void(const Call&, const FieldMap&)> reference;
};

/// A use of such an operator.
struct Custom {
  static constexpr std::string_view kName = "Custom";

  CustomDefinition definition;
  /// Shared, since copying a Field is unsafe: see base/variant.h.
  std::shared_ptr<const FieldMap> attributes = std::make_shared<FieldMap>();

  /// Throws UnsupportedError if no operator of that type is registered.
  static Custom Named(std::string_view type);

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call& call) const { definition.reference(call, *attributes); }
  std::string Details() const { return definition.type; }
  void Visit(Fields& field);
};

}  // namespace proa::core
