#include "formats/onnx/import.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/limits.h"
#include "formats/onnx/converters.h"
#include "formats/onnx/scope.h"
#include "formats/onnx/tensor_proto.h"
#include "formats/size_names.h"
#include "formats/weights.h"
#include "ops/lists.h"

namespace proa::core::onnx {
namespace {

/// Earlier ones broadcast by other rules.
constexpr int64_t kOldestOpset = 7;

void RequireRecent(int64_t opset) {
  Require<UnsupportedError>(opset >= kOldestOpset, "opset {} is not supported, only {} and later",
                            opset, kOldestOpset);
}

/// Exporters also write "?", "-1" or "None" for sizes that have nothing to do with each other.
bool IsIdentifier(std::string_view name) {
  if (name.empty() || name == "None") return false;
  const char first = name[0];
  return first == '_' || (first >= 'a' && first <= 'z') || (first >= 'A' && first <= 'Z');
}

/// Gives the model's inputs their types, and a symbol to each size that is not fixed.
class InputTypes {
 public:
  explicit InputTypes(Constraints& sizes) : sizes_(sizes) {}

  TensorType Of(const DeclaredValue& input) {
    Require<UnsupportedError>(input.element_type != 0, "only tensors are supported as inputs");
    Require<UnsupportedError>(input.shape.has_value(), "an unknown rank is not supported");
    TensorType type = {ElementType(input.element_type)};
    for (const DeclaredSize& size : *input.shape) {
      type.shape.push_back(SizeAfter(type.shape, size, input.shape->size()));
    }
    return type;
  }

 private:
  /// Two axes of one input never share a symbol: exporters give an image's height and width one
  /// name, and other runtimes take images that are not square all the same.
  Dim SizeAfter(const Dims& earlier_axes, const DeclaredSize& size, size_t rank) {
    if (size.value >= 0) return size.value;
    if (!IsIdentifier(size.name))
      return sizes_.NewSymbol(names_.ForAxis(earlier_axes.size(), rank));
    Dims& namesakes = symbols_[size.name];
    // For the same reason, a name that one input repeats says nothing about other inputs.
    if (namesakes.size() == 1 && std::ranges::count(earlier_axes, namesakes[0]) == 0) {
      return namesakes[0];
    }
    return namesakes.emplace_back(sizes_.NewSymbol(names_.Unique(size.name)));
  }

  Constraints& sizes_;
  std::unordered_map<std::string_view, Dims> symbols_;
  SizeNames names_;
};

class Importer {
 public:
  Importer(const Bytes& file, const std::filesystem::path& path)
      : document_(ReadDocument(file.text())), tensors_(file, path) {}

  Model Import() && {
    CountOperators();
    RequireSupported(model_.info.operators, convertible_);
    if (document_.opset != 0 || document_.functions.empty()) {
      Require(document_.opset > 0, "the file does not import ONNX's default operator set");
      RequireRecent(document_.opset);
    }
    Scope scope(document_.opset);
    AddInitializers(document_.graph, scope);
    AddInputs(scope);
    AddNodes(document_.graph, scope, 0);
    for (const DeclaredValue& output : document_.graph.outputs) {
      const Value value = scope.Find(output.name);
      Require<UnsupportedError>(value && !lists::IsList(value),
                                "output '{}': only tensors are supported as outputs", output.name);
      model_.graph.AddOutput({std::string(output.name), value});
    }
    model_.graph.EraseUnused();
    model_.metadata = std::move(document_.metadata);
    return std::move(model_);
  }

 private:
  /// Null unless the node calls a function of the model's. A converter takes precedence.
  const FunctionProto* Callee(const NodeProto& node) const {
    const auto found = document_.functions.find({node.type, node.overload});
    if (found == document_.functions.end()) return nullptr;
    return std::ranges::binary_search(convertible_, node.type) ? nullptr : &found->second;
  }

  /// Those of a function count once, if it is called at all.
  void CountOperators() {
    std::unordered_set<const FunctionProto*> called;
    for (std::vector<const GraphProto*> pending = {&document_.graph}; !pending.empty();) {
      const GraphProto& graph = *pending.back();
      pending.pop_back();
      for (const NodeProto& node : graph.nodes) {
        const FunctionProto* function = Callee(node);
        if (function == nullptr) ++model_.info.operators[node.type];
        if (function != nullptr && called.insert(function).second)
          pending.push_back(&function->body);
        for (const AttributeProto& attribute : node.attributes) {
          if (attribute.graph) pending.push_back(attribute.graph.get());
        }
      }
    }
  }

  /// `source` tells a tensor that is converted again from a new one.
  void Count(const Tensor& tensor, const void* source) {
    if (counted_.insert(source).second) CountParameters(tensor, model_.info);
  }

  void AddInitializers(const GraphProto& graph, Scope& scope) {
    Require<UnsupportedError>(!graph.has_sparse_initializers,
                              "sparse initializers are not supported");
    for (const std::string_view message : graph.initializers) {
      const auto& [name, tensor] = tensors_.Read(message);
      Count(tensor, message.data());
      scope.Define(name, b_.Constant(tensor));
    }
  }

  void AddInputs(Scope& scope) {
    InputTypes types(b_.sizes());
    for (const DeclaredValue& input : document_.graph.inputs) {
      if (scope.Defines(input.name) && scope.Find(input.name).constant() != nullptr) continue;
      try {
        scope.Define(input.name, model_.graph.AddInput(std::string(input.name), types.Of(input)));
      } catch (...) {
        RethrowWithContext(Format("input '{}'", input.name));
      }
    }
  }

  void AddNodes(const GraphProto& graph, Scope& scope, int depth) {
    RequireWithin(Limit::kDepth, "subgraphs and calls are nested", depth, "deep");
    for (const NodeProto& node : graph.nodes) {
      b_.sizes().set_origin(Describe(node));
      try {
        AddNode(node, scope, depth);
      } catch (...) {
        RethrowWithContext(Describe(node));
      }
    }
  }

  void AddNode(const NodeProto& node, Scope& scope, int depth) {
    Values inputs;
    for (const std::string_view name : node.inputs) inputs.push_back(scope.Find(name));
    const FunctionProto* function = Callee(node);
    const Values outputs = function != nullptr ? Inline(*function, node, inputs, scope, depth)
                                               : Convert(node, std::move(inputs), scope, depth);
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const Value value = outputs[index];
      if (!node.outputs[index].empty()) scope.Define(node.outputs[index], value, &node);
      // Some exporters keep all of a model's weights in such nodes.
      if (node.type == "Constant" && value) Count(*value.constant(), &node);
    }
  }

  Values Convert(const NodeProto& node, Values inputs, const Scope& scope, int depth) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      Require<UnsupportedError>(!lists::IsList(inputs[i]) || TakesSequence(node.type, i),
                                "a sequence as input {} is not supported", i);
    }
    Attributes attributes;
    std::vector<Subgraph> subgraphs;
    for (const AttributeProto& own : node.attributes) {
      const Scope::Argument given = scope.Resolve(own);
      if (given.attribute == nullptr) continue;
      attributes.Add(own.name, given.attribute->content);
      if (const GraphProto* graph = given.attribute->graph.get()) {
        subgraphs.push_back({own.name, graph, [=, this](const Values& arguments) {
                               return ConvertSubgraph(*graph, arguments, *given.scope, depth + 1);
                             }});
      }
    }
    Site site(std::move(attributes), std::move(inputs), node.outputs.size(), scope.opset(),
              tensors_, std::move(subgraphs));
    Converters().at(node.type).convert(site, b_);
    site.RequireAllUsed();
    return site.outputs();
  }

  Values ConvertSubgraph(const GraphProto& graph, const Values& arguments, const Scope& outer,
                         int depth) {
    Require(arguments.size() <= graph.inputs.size(), "a subgraph takes {} inputs, but is given {}",
            graph.inputs.size(), arguments.size());
    const std::string origin = b_.sizes().origin();
    Scope scope = Scope::Within(outer);
    AddInitializers(graph, scope);
    for (size_t i = 0; i < arguments.size(); ++i) scope.Define(graph.inputs[i].name, arguments[i]);
    AddNodes(graph, scope, depth);
    b_.sizes().set_origin(origin);
    Values outputs;
    for (const DeclaredValue& output : graph.outputs) {
      outputs.push_back(scope.Find(output.name));
      Require(static_cast<bool>(outputs.back()), "a subgraph's output is missing");
    }
    return outputs;
  }

  Values Inline(const FunctionProto& function, const NodeProto& call, Values inputs,
                const Scope& caller, int depth) {
    const GraphProto& body = function.body;
    // A few small functions that each call the next one twice would never finish loading.
    RequireWithin(Limit::kNodes, "functions are called", ++calls_, "times");
    Require(inputs.size() <= body.inputs.size() && call.outputs.size() <= body.outputs.size(),
            "the function has {} inputs and {} outputs, but is called with {} and {}",
            body.inputs.size(), body.outputs.size(), inputs.size(), call.outputs.size());
    if (function.opset != 0) RequireRecent(function.opset);
    Scope scope(function.opset != 0 ? function.opset : caller.opset());
    for (const AttributeProto& own : call.attributes) {
      const Scope::Argument given = caller.Resolve(own);
      if (given.attribute != nullptr) scope.AddArgument(own.name, given);
    }
    for (const AttributeProto& own : function.defaults) scope.AddArgument(own.name, {&own, &scope});
    inputs.resize(body.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) scope.Define(body.inputs[i].name, inputs[i]);
    AddNodes(body, scope, depth + 1);
    Values outputs;
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      outputs.push_back(call.outputs[i].empty() ? Value() : scope.Find(body.outputs[i].name));
    }
    return outputs;
  }

  Document document_;
  TensorReader tensors_;
  const std::vector<std::string> convertible_ = Operators();
  Model model_ = {.info = {.format = "onnx"}};
  GraphBuilder b_{model_.graph};
  std::unordered_set<const void*> counted_;
  int64_t calls_ = 0;
};

}  // namespace

Model Import(const Bytes& file, const std::filesystem::path& path) {
  return Importer(file, path).Import();
}

std::vector<std::string> Operators() { return Converters().Types(); }

}  // namespace proa::core::onnx
