#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/attributes.h"

// The parts of an ONNX file that inference needs. Every string_view points into the file.

namespace proa::core::onnx {

struct NodeProto {
  /// With the domain and a dot before it, unless that is the default domain.
  std::string type;
  std::string_view name;
  /// An empty name is an optional one left out.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  Attributes attributes;
  /// Encoded GraphProtos: the branches or body of a control-flow operator.
  std::vector<std::string_view> subgraphs;
};

struct DeclaredSize {
  /// Negative unless the size is fixed.
  int64_t value = -1;
  std::string_view name;
};

struct DeclaredInput {
  std::string_view name;
  /// 0 for anything but a tensor.
  int64_t element_type = 0;
  /// Absent if even the rank is unknown.
  std::optional<std::vector<DeclaredSize>> shape;
};

struct Document {
  /// Of the default domain; 0 if that is not imported.
  int64_t opset = 0;
  std::vector<NodeProto> nodes;
  /// How often each operator occurs, in subgraphs too.
  std::map<std::string, int64_t> operators;
  /// Encoded TensorProtos.
  std::vector<std::string_view> initializers;
  bool has_sparse_initializers = false;
  std::vector<DeclaredInput> inputs;
  std::vector<std::string_view> outputs;
  std::map<std::string, std::string> metadata;
};

Document ReadDocument(std::string_view file);

}  // namespace proa::core::onnx
