#pragma once

#include <string>
#include <unordered_map>

#include "formats/onnx/document.h"
#include "graph/value.h"

namespace proa::core::onnx {

/// The names that the nodes of one graph, or of one call of a function, can see.
class Scope {
 public:
  /// An attribute, and the scope whose names its subgraph sees.
  struct Argument {
    const AttributeProto* attribute;
    const Scope* scope;
  };

  explicit Scope(int64_t opset) : opset_(opset) {}
  static Scope Within(const Scope& outer);

  int64_t opset() const { return opset_; }

  /// Empty `value` is an optional input left out or, with a `producer`, an output that its
  /// converter does not implement.
  void Define(std::string_view name, Value value, const NodeProto* producer = nullptr);
  bool Defines(std::string_view name) const { return values_.contains(std::string(name)); }
  /// Empty for an optional input left out.
  Value Find(std::string_view name) const;

  /// Gives an attribute to the call that this is the scope of, unless it has that one.
  void AddArgument(std::string_view name, Argument argument) { arguments_.emplace(name, argument); }
  /// What a node's attribute stands for here. Null if it refers to one that the call leaves out.
  Argument Resolve(const AttributeProto& attribute) const;

 private:
  struct Definition {
    Value value;
    const NodeProto* producer;
  };

  int64_t opset_;
  const Scope* outer_ = nullptr;
  std::unordered_map<std::string, Definition> values_;
  std::unordered_map<std::string_view, Argument> arguments_;
};

/// A node's type and name, for errors.
std::string Describe(const NodeProto& node);

}  // namespace proa::core::onnx
