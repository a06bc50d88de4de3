#include "formats/onnx/document.h"

#include "base/check.h"
#include "base/limits.h"
#include "formats/protobuf.h"

// Field numbers are those of onnx.proto.

namespace proa::core::onnx {
namespace {

bool IsDefaultDomain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

std::string Qualified(std::string_view domain, std::string_view type) {
  return IsDefaultDomain(domain) ? std::string(type) : Format("{}.{}", domain, type);
}

GraphProto ReadGraph(std::string_view message, int depth);

AttributeProto ReadAttribute(std::string_view message, int depth) {
  enum Field { kName = 1, kF, kI, kS, kT, kG, kFloats, kInts, kStrings, kType = 20, kReference };
  enum Type { kFloat = 1, kInt, kString, kTensor, kFloatList = 6, kIntList, kStringList };
  AttributeProto attribute;
  std::string_view tensor;
  std::vector<int64_t> integers;
  std::vector<double> floats;
  std::vector<std::string> texts;
  int64_t type = 0;
  for (ProtoReader reader(message); reader.Next();) {
    switch (reader.field()) {
      case kName: attribute.name = reader.Text(); break;
      case kF:
      case kFloats: reader.AppendFloats(floats); break;
      case kI:
      case kInts: reader.AppendInts(integers); break;
      case kS:
      case kStrings: texts.emplace_back(reader.Text()); break;
      case kT: tensor = reader.Text(); break;
      case kG:
        attribute.graph = std::make_shared<GraphProto>(ReadGraph(reader.Text(), depth + 1));
        break;
      case kType: type = reader.Int(); break;
      case kReference: attribute.reference = reader.Text(); break;
      default: break;
    }
  }
  // A writer that follows proto3 leaves out a scalar that is zero or empty.
  switch (type) {
    case kFloat: floats.resize(1); [[fallthrough]];
    case kFloatList: attribute.content = std::move(floats); break;
    case kInt: integers.resize(1); [[fallthrough]];
    case kIntList: attribute.content = std::move(integers); break;
    case kString: texts.resize(1); [[fallthrough]];
    case kStringList: attribute.content = std::move(texts); break;
    case kTensor: attribute.content = Attributes::Encoded{tensor}; break;
    default: break;
  }
  return attribute;
}

NodeProto ReadNode(std::string_view message, int depth) {
  enum Field { kInput = 1, kOutput, kName, kOpType, kAttribute, kDomain = 7, kOverload };
  NodeProto node;
  std::string_view type;
  std::string_view domain;
  for (ProtoReader reader(message); reader.Next();) {
    switch (reader.field()) {
      case kInput: node.inputs.push_back(reader.Text()); break;
      case kOutput: node.outputs.push_back(reader.Text()); break;
      case kName: node.name = reader.Text(); break;
      case kOpType: type = reader.Text(); break;
      case kAttribute: node.attributes.push_back(ReadAttribute(reader.Text(), depth)); break;
      case kDomain: domain = reader.Text(); break;
      case kOverload: node.overload = reader.Text(); break;
      default: break;
    }
  }
  Require(!type.empty(), "the file is damaged: a node has no operator");
  node.type = Qualified(domain, type);
  return node;
}

std::vector<DeclaredSize> ReadShape(std::string_view message) {
  enum ShapeField { kDim = 1 };
  enum DimField { kValue = 1, kParam };
  std::vector<DeclaredSize> shape;
  for (ProtoReader dims(message); dims.Next();) {
    if (dims.field() != kDim) continue;
    DeclaredSize& size = shape.emplace_back();
    for (ProtoReader dim(dims.Text()); dim.Next();) {
      if (dim.field() == kValue) size.value = dim.Int();
      if (dim.field() == kParam) size.name = dim.Text();
    }
  }
  return shape;
}

DeclaredValue ReadValue(std::string_view message) {
  enum Field { kName = 1, kType };
  enum TypeField { kTensorType = 1 };
  enum TensorTypeField { kElementType = 1, kShape };
  DeclaredValue value = {.name = TextField(message, kName)};
  for (ProtoReader reader(TextField(TextField(message, kType), kTensorType)); reader.Next();) {
    if (reader.field() == kElementType) value.element_type = reader.Int();
    if (reader.field() == kShape) value.shape = ReadShape(reader.Text());
  }
  return value;
}

GraphProto ReadGraph(std::string_view message, int depth) {
  enum Field { kNode = 1, kInitializer = 5, kInput = 11, kOutput, kSparseInitializer = 15 };
  RequireWithin(Limit::kDepth, "subgraphs are nested", depth, "deep");
  GraphProto graph;
  for (ProtoReader reader(message); reader.Next();) {
    switch (reader.field()) {
      case kNode: graph.nodes.push_back(ReadNode(reader.Text(), depth)); break;
      case kInitializer: graph.initializers.push_back(reader.Text()); break;
      case kInput: graph.inputs.push_back(ReadValue(reader.Text())); break;
      case kOutput: graph.outputs.push_back(ReadValue(reader.Text())); break;
      case kSparseInitializer: graph.has_sparse_initializers = true; break;
      default: break;
    }
  }
  return graph;
}

void ReadOpset(std::string_view message, int64_t& default_opset) {
  enum Field { kDomain = 1, kVersion };
  if (IsDefaultDomain(TextField(message, kDomain))) default_opset = IntField(message, kVersion);
}

void ReadFunction(std::string_view message, Document& document) {
  enum Field {
    kName = 1,
    kInput = 4,
    kOutput,
    kNode = 7,
    kOpset = 9,
    kDomain,
    kDefault,
    kOverload = 13
  };
  FunctionProto function;
  for (ProtoReader reader(message); reader.Next();) {
    switch (reader.field()) {
      case kInput: function.body.inputs.push_back({.name = reader.Text()}); break;
      case kOutput: function.body.outputs.push_back({.name = reader.Text()}); break;
      case kNode: function.body.nodes.push_back(ReadNode(reader.Text(), 0)); break;
      case kOpset: ReadOpset(reader.Text(), function.opset); break;
      case kDefault: function.defaults.push_back(ReadAttribute(reader.Text(), 0)); break;
      default: break;
    }
  }
  const std::string type = Qualified(TextField(message, kDomain), TextField(message, kName));
  document.functions[{type, TextField(message, kOverload)}] = std::move(function);
}

}  // namespace

Document ReadDocument(std::string_view file) {
  enum ModelField { kGraph = 7, kOpsetImport, kMetadata = 14, kFunction = 25 };
  enum EntryField { kKey = 1, kValue };
  Document document;
  bool has_opsets = false;
  for (ProtoReader reader(file); reader.Next();) {
    if (reader.field() == kGraph) {
      document.graph = ReadGraph(reader.Text(), 0);
    } else if (reader.field() == kFunction) {
      ReadFunction(reader.Text(), document);
    } else if (reader.field() == kOpsetImport) {
      ReadOpset(reader.Text(), document.opset);
      has_opsets = true;
    } else if (reader.field() == kMetadata) {
      const std::string_view entry = reader.Text();
      document.metadata[std::string(TextField(entry, kKey))] = TextField(entry, kValue);
    }
  }
  Require(!document.graph.outputs.empty(),
          "the file is cut short or damaged: it has no graph outputs");
  Require(has_opsets, "the file is cut short or damaged: it names no operator set");
  return document;
}

}  // namespace proa::core::onnx
