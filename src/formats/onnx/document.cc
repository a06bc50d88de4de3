#include "formats/onnx/document.h"

#include "base/check.h"
#include "formats/protobuf.h"

// Field numbers are those of onnx.proto.

namespace proa::core::onnx {
namespace {

bool IsDefaultDomain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

void ReadAttribute(std::string_view message, NodeProto& node) {
  enum Field { kName = 1, kF, kI, kS, kT, kG, kFloats, kInts, kStrings, kType = 20 };
  enum Type { kFloat = 1, kInt, kString, kTensor, kFloatList = 6, kIntList, kStringList };
  std::string_view name;
  std::string_view tensor;
  std::vector<int64_t> integers;
  std::vector<double> floats;
  std::vector<std::string> texts;
  int64_t type = 0;
  for (ProtoReader reader(message); reader.Next();) {
    switch (reader.field()) {
      case kName: name = reader.Text(); break;
      case kF:
      case kFloats: reader.AppendFloats(floats); break;
      case kI:
      case kInts: reader.AppendInts(integers); break;
      case kS:
      case kStrings: texts.emplace_back(reader.Text()); break;
      case kT: tensor = reader.Text(); break;
      case kG: node.subgraphs.push_back(reader.Text()); break;
      case kType: type = reader.Int(); break;
      default: break;
    }
  }
  // A writer that follows proto3 leaves out a scalar that is zero or empty.
  switch (type) {
    case kFloat: floats.resize(1); [[fallthrough]];
    case kFloatList: return node.attributes.Add(name, std::move(floats));
    case kInt: integers.resize(1); [[fallthrough]];
    case kIntList: return node.attributes.Add(name, std::move(integers));
    case kString: texts.resize(1); [[fallthrough]];
    case kStringList: return node.attributes.Add(name, std::move(texts));
    case kTensor: return node.attributes.Add(name, Attributes::Encoded{tensor});
    default: return node.attributes.Add(name, Attributes::Opaque{});
  }
}

NodeProto ReadNode(std::string_view message) {
  enum Field { kInput = 1, kOutput, kName, kOpType, kAttribute, kDomain = 7 };
  NodeProto node;
  std::string_view domain;
  for (ProtoReader reader(message); reader.Next();) {
    switch (reader.field()) {
      case kInput: node.inputs.push_back(reader.Text()); break;
      case kOutput: node.outputs.push_back(reader.Text()); break;
      case kName: node.name = reader.Text(); break;
      case kOpType: node.type = reader.Text(); break;
      case kAttribute: ReadAttribute(reader.Text(), node); break;
      case kDomain: domain = reader.Text(); break;
      default: break;
    }
  }
  Require(!node.type.empty(), "the file is damaged: a node has no operator");
  if (!IsDefaultDomain(domain)) node.type = Format("{}.{}", domain, node.type);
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

enum ValueInfoField { kValueName = 1, kValueType };

DeclaredInput ReadInput(std::string_view message) {
  enum TypeField { kTensorType = 1 };
  enum TensorTypeField { kElementType = 1, kShape };
  DeclaredInput input = {.name = TextField(message, kValueName)};
  for (ProtoReader reader(TextField(TextField(message, kValueType), kTensorType)); reader.Next();) {
    if (reader.field() == kElementType) input.element_type = reader.Int();
    if (reader.field() == kShape) input.shape = ReadShape(reader.Text());
  }
  return input;
}

void ReadGraph(std::string_view message, Document& document) {
  enum Field { kNode = 1, kInitializer = 5, kInput = 11, kOutput, kSparseInitializer = 15 };
  for (ProtoReader reader(message); reader.Next();) {
    switch (reader.field()) {
      case kNode: document.nodes.push_back(ReadNode(reader.Text())); break;
      case kInitializer: document.initializers.push_back(reader.Text()); break;
      case kInput: document.inputs.push_back(ReadInput(reader.Text())); break;
      case kOutput: document.outputs.push_back(TextField(reader.Text(), kValueName)); break;
      case kSparseInitializer: document.has_sparse_initializers = true; break;
      default: break;
    }
  }
}

/// Works through a list instead of recursing, since the file decides how deep subgraphs nest.
std::map<std::string, int64_t> CountOperators(const std::vector<NodeProto>& top_level) {
  std::map<std::string, int64_t> counts;
  std::vector<std::string_view> subgraphs;
  const auto count = [&](const std::vector<NodeProto>& nodes) {
    for (const NodeProto& node : nodes) {
      ++counts[node.type];
      subgraphs.insert(subgraphs.end(), node.subgraphs.begin(), node.subgraphs.end());
    }
  };
  count(top_level);
  for (size_t next = 0; next < subgraphs.size(); ++next) {
    Document subgraph;
    ReadGraph(subgraphs[next], subgraph);
    count(subgraph.nodes);
  }
  return counts;
}

}  // namespace

Document ReadDocument(std::string_view file) {
  enum ModelField { kGraph = 7, kOpsetImport, kMetadata = 14 };
  enum OpsetField { kDomain = 1, kVersion };
  enum EntryField { kKey = 1, kValue };
  Document document;
  bool has_opsets = false;
  for (ProtoReader reader(file); reader.Next();) {
    if (reader.field() == kGraph) {
      ReadGraph(reader.Text(), document);
    } else if (reader.field() == kOpsetImport) {
      const std::string_view opset = reader.Text();
      if (IsDefaultDomain(TextField(opset, kDomain))) document.opset = IntField(opset, kVersion);
      has_opsets = true;
    } else if (reader.field() == kMetadata) {
      const std::string_view entry = reader.Text();
      document.metadata[std::string(TextField(entry, kKey))] = TextField(entry, kValue);
    }
  }
  Require(!document.outputs.empty(), "the file is cut short or damaged: it has no graph outputs");
  Require(has_opsets, "the file is cut short or damaged: it names no operator set");
  document.operators = CountOperators(document.nodes);
  return document;
}

}  // namespace proa::core::onnx
