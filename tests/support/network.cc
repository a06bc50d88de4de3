#include "support/network.h"

#include <algorithm>
#include <unordered_map>

namespace proa::core::testing {

Value Network::Input(Tensor tensor, const std::vector<int64_t>& symbolic_axes) {
  const std::string name = Format("x{}", inputs.size());
  Dims shape(tensor.shape().begin(), tensor.shape().end());
  for (const int64_t axis : symbolic_axes)
    shape[axis] = b.sizes().NewSymbol(Format("{}.{}", name, axis));
  inputs.push_back(std::move(tensor));
  return graph.AddInput(name, {inputs.back().dtype(), std::move(shape)});
}

std::vector<View> Network::InputViews() const {
  std::vector<View> views(inputs.size());
  std::ranges::transform(inputs, views.begin(), ViewOf);
  return views;
}

Shape Network::Numbers(const Dims& sizes) const {
  std::vector<int64_t> symbols(graph.constraints().symbols().size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value input = graph.inputs()[i].value;
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      for (const int symbol : SymbolsOf(input.dim(axis))) symbols[symbol] = inputs[i].shape()[axis];
    }
  }
  Shape values;
  for (const Dim& size : sizes) values.push_back(Evaluate(size, symbols));
  return values;
}

std::vector<Tensor> Network::Interpret() const {
  std::unordered_map<Value, Tensor, Value::Hash> tensors;
  for (size_t i = 0; i < inputs.size(); ++i) tensors.emplace(graph.inputs()[i].value, inputs[i]);
  const auto tensor_of = [&](Value value) -> const Tensor& {
    return value.constant() != nullptr ? *value.constant() : tensors.at(value);
  };
  Workers workers;
  for (const Node& node : graph.nodes()) {
    std::vector<View> in;
    std::vector<View> out;
    for (const Value value : node.inputs) in.push_back(value ? ViewOf(tensor_of(value)) : View());
    for (const Value value : node.outputs) {
      out.push_back(ViewOf(
          tensors.emplace(value, Tensor(value.dtype(), Numbers(value.shape()))).first->second));
    }
    const Shape parameters = Numbers(node.op.Parameters());
    if (const Call call = {in, out, parameters, workers}; call.HasWork()) node.op.Reference(call);
  }
  std::vector<Tensor> outputs;
  for (const GraphOutput& output : graph.outputs()) outputs.push_back(tensor_of(output.value));
  return outputs;
}

std::vector<std::string> Network::Operators() const {
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) {
    if (node.op.As<Reshape>() == nullptr) names.push_back(node.op.Describe());
  }
  return names;
}

}  // namespace proa::core::testing
