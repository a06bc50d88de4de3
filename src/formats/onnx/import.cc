#include "formats/onnx/import.h"

#include <algorithm>
#include <unordered_map>

#include "formats/onnx/converters.h"
#include "formats/onnx/document.h"
#include "formats/onnx/tensor_proto.h"
#include "formats/size_names.h"
#include "formats/weights.h"

namespace proa::core::onnx {
namespace {

/// Earlier ones broadcast by other rules.
constexpr int64_t kOldestOpset = 7;

/// Exporters also write "?", "-1" or "None" for sizes that have nothing to do with each other.
bool IsIdentifier(std::string_view name) {
  if (name.empty() || name == "None") return false;
  const char first = name[0];
  return first == '_' || (first >= 'a' && first <= 'z') || (first >= 'A' && first <= 'Z');
}

std::string Describe(const NodeProto& node) {
  const bool unnamed = node.name.empty() && !node.outputs.empty();
  return Format("{} '{}'", node.type, unnamed ? node.outputs[0] : node.name);
}

class Importer {
 public:
  Importer(const Bytes& file, int64_t opset, Model& model)
      : file_(file), opset_(opset), model_(model), b_(model.graph) {}

  void AddInitializer(std::string_view message) {
    auto [name, tensor] = ReadTensor(file_, message);
    CountParameters(tensor, model_.info);
    Define(name, {b_.Constant(std::move(tensor))});
  }

  void AddInput(const DeclaredInput& input) {
    std::string name(input.name);
    const auto earlier = values_.find(name);
    if (earlier != values_.end() && earlier->second.value.constant() != nullptr) return;
    try {
      Define(name, {model_.graph.AddInput(name, TypeOf(input))});
    } catch (...) {
      RethrowWithContext(Format("input '{}'", name));
    }
  }

  void AddNode(NodeProto& node) {
    b_.sizes().set_origin(Describe(node));
    try {
      Convert(node);
    } catch (...) {
      RethrowWithContext(Describe(node));
    }
  }

  void AddOutput(std::string_view name) { model_.graph.AddOutput({std::string(name), Find(name)}); }

 private:
  struct Definition {
    /// Empty for an output that the converter of `producer` does not implement.
    Value value;
    const NodeProto* producer = nullptr;
  };

  void Define(std::string_view name, Definition definition) {
    Require(values_.emplace(name, definition).second, "'{}' is defined twice", name);
  }

  Value Find(std::string_view name) const {
    const auto found = values_.find(std::string(name));
    Require(found != values_.end(), "'{}' is used before anything defines it", name);
    const auto [value, producer] = found->second;
    if (value) return value;
    Fail<UnsupportedError>("output {} ('{}') of {} is not supported",
                           std::ranges::find(producer->outputs, name) - producer->outputs.begin(),
                           name, Describe(*producer));
  }

  TensorType TypeOf(const DeclaredInput& input) {
    Require<UnsupportedError>(input.element_type != 0, "only tensors are supported as inputs");
    Require<UnsupportedError>(input.shape.has_value(), "an unknown rank is not supported");
    TensorType type = {ElementType(input.element_type)};
    for (const DeclaredSize& size : *input.shape) {
      type.shape.push_back(SizeAfter(type.shape, size, input.shape->size()));
    }
    return type;
  }

  /// Two axes of one input never share a symbol: exporters give an image's height and width one
  /// name, and other runtimes take images that are not square all the same.
  Dim SizeAfter(const Dims& earlier_axes, const DeclaredSize& size, size_t rank) {
    if (size.value >= 0) return size.value;
    if (!IsIdentifier(size.name)) {
      return b_.sizes().NewSymbol(size_names_.ForAxis(earlier_axes.size(), rank));
    }
    Dims& namesakes = symbols_[size.name];
    // For the same reason, a name that one input repeats says nothing about other inputs.
    if (namesakes.size() == 1 && std::ranges::count(earlier_axes, namesakes[0]) == 0) {
      return namesakes[0];
    }
    return namesakes.emplace_back(b_.sizes().NewSymbol(size_names_.Unique(size.name)));
  }

  void Convert(NodeProto& node) {
    Values inputs;
    for (const std::string_view name : node.inputs) {
      inputs.push_back(name.empty() ? Value() : Find(name));
    }
    Site site(std::move(node.attributes), std::move(inputs), node.outputs.size(), opset_, file_);
    Converters().at(node.type).convert(site, b_);
    site.RequireAllUsed();
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const Value value = site.outputs()[index];
      if (!node.outputs[index].empty()) Define(node.outputs[index], {value, &node});
      // Some exporters keep all of a model's weights in such nodes.
      if (node.type == "Constant" && value) CountParameters(*value.constant(), model_.info);
    }
  }

  const Bytes& file_;
  int64_t opset_;
  Model& model_;
  GraphBuilder b_;
  std::unordered_map<std::string, Definition> values_;
  std::unordered_map<std::string_view, Dims> symbols_;
  SizeNames size_names_;
};

}  // namespace

Model Import(const Bytes& file) {
  Document document = ReadDocument(file.text());
  Model model = {.info = {.format = "onnx", .operators = std::move(document.operators)},
                 .metadata = std::move(document.metadata)};
  RequireSupported(model.info.operators, Operators());
  Require(document.opset > 0, "the file does not import ONNX's default operator set");
  Require<UnsupportedError>(document.opset >= kOldestOpset,
                            "opset {} is not supported, only {} and later", document.opset,
                            kOldestOpset);
  Require<UnsupportedError>(!document.has_sparse_initializers,
                            "sparse initializers are not supported");

  Importer importer(file, document.opset, model);
  for (const std::string_view tensor : document.initializers) importer.AddInitializer(tensor);
  for (const DeclaredInput& input : document.inputs) importer.AddInput(input);
  for (NodeProto& node : document.nodes) importer.AddNode(node);
  for (const std::string_view name : document.outputs) importer.AddOutput(name);
  return model;
}

std::vector<std::string> Operators() { return Converters().Types(); }

}  // namespace proa::core::onnx
