#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/attributes.h"

// The parts of an ONNX file that inference needs. Every string_view points into the file.

namespace proa::core::onnx {

struct GraphProto;

struct AttributeProto {
  std::string_view name;
  Attributes::Content content = {};
  /// The branch or body of a control-flow operator.
  std::shared_ptr<const GraphProto> graph = {};
  /// Within a function, the name of the call's attribute that stands here.
  std::string_view reference = {};
};

struct NodeProto {
  /// With the domain and a dot before it, unless that is the default domain.
  std::string type;
  /// Tells functions of one type apart.
  std::string_view overload;
  std::string_view name;
  /// An empty name is an optional one left out.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> attributes;
};

struct DeclaredSize {
  /// Negative unless the size is fixed.
  int64_t value = -1;
  std::string_view name;
};

struct DeclaredValue {
  std::string_view name;
  /// 0 for anything but a tensor.
  int64_t element_type = 0;
  /// Absent if even the rank is unknown.
  std::optional<std::vector<DeclaredSize>> shape;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  /// Encoded TensorProtos.
  std::vector<std::string_view> initializers;
  bool has_sparse_initializers = false;
  std::vector<DeclaredValue> inputs;
  std::vector<DeclaredValue> outputs;
};

struct FunctionProto {
  /// Of the default domain; 0 if that is not imported.
  int64_t opset = 0;
  /// Its inputs and outputs have only names.
  GraphProto body;
  /// For the attributes that a call leaves out.
  std::vector<AttributeProto> defaults;
};

struct Document {
  /// Of the default domain; 0 if that is not imported.
  int64_t opset = 0;
  GraphProto graph;
  /// By the type and overload of the nodes that call them.
  std::map<std::pair<std::string, std::string_view>, FunctionProto> functions;
  std::map<std::string, std::string> metadata;
};

Document ReadDocument(std::string_view file);

}  // namespace proa::core::onnx
