#pragma once

#include <functional>
#include <vector>

#include "formats/attributes.h"
#include "graph/value.h"

namespace proa::core::onnx {

struct GraphProto;
class TensorReader;

/// A graph that is a node's attribute.
struct Subgraph {
  std::string_view attribute;
  const GraphProto* proto;
  /// Converts it for these arguments, and returns its outputs. It may be called many times.
  std::function<Values(const Values& arguments)> convert;
};

/// What a converter sees of one ONNX node: its attributes and its converted inputs.
class Site : public Attributes {
 public:
  Site(Attributes attributes, Values inputs, size_t output_count, int64_t opset,
       TensorReader& tensors, std::vector<Subgraph> subgraphs);

  /// A node with the same attributes, for a converter that hands its work on to another.
  Site With(Values inputs, size_t output_count, int64_t opset) const {
    return {*this, std::move(inputs), output_count, opset, *tensors_, {}};
  }

  int64_t opset() const { return opset_; }

  /// Throws ModelError if the input is missing.
  Value Input(size_t index);
  /// Empty if the input is missing.
  Value Optional(size_t index);
  /// At least one, with none left out.
  Values AllInputs();
  size_t input_count() const { return inputs_.size(); }
  void IgnoreInput(size_t index) { Optional(index); }

  Tensor TensorAttribute(std::string_view name);
  const Subgraph& GraphAttribute(std::string_view name);
  /// A constant list that older opsets give as an attribute, and newer ones as an input.
  std::vector<int64_t> IntsOrInput(std::string_view name, size_t index);

  /// Does nothing if the node leaves that output out.
  void SetOutput(size_t index, Value value);
  void SetOutput(Value value) { SetOutput(0, value); }
  /// Those that the converter did not set are empty.
  const Values& outputs() const { return outputs_; }

  /// Throws UnsupportedError for an attribute or input that the converter did not look at.
  void RequireAllUsed() const;

 private:
  Values inputs_;
  std::vector<bool> inputs_read_;
  Values outputs_;
  int64_t opset_;
  TensorReader* tensors_;
  std::vector<Subgraph> subgraphs_;
};

}  // namespace proa::core::onnx
