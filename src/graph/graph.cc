#include "graph/graph.h"

#include <algorithm>
#include <unordered_map>

#include "base/limits.h"
#include "base/watch.h"

namespace proa::core {
namespace {

bool IsUnused(Value value) { return value.users().empty() && !value.is_output(); }

/// A node without outputs is there for its effect.
bool IsUnused(const Node& node) {
  return !node.outputs.empty() && !node.op.steers_run() &&
         std::ranges::all_of(node.outputs, [](Value value) { return IsUnused(value); });
}

bool StartsTensor(Part part) { return part == Part::kElements || part == Part::kSparseShape; }

/// So that any code may multiply a value's fixed sizes.
void RequireCountable(const TensorType& type) {
  auto bytes = static_cast<int64_t>(SizeOf(type.dtype));
  for (const Dim& size : type.shape) {
    const int64_t fixed = std::max<int64_t>(size.constant().value_or(1), 1);
    Require<LimitError>(!__builtin_mul_overflow(bytes, fixed, &bytes), "{} is too large", type);
  }
}

/// The operand through which a node is `value`'s user at that place.
size_t OperandAt(const Node& node, Value value, size_t place) {
  size_t operand = 0;
  while (node.inputs[operand] != value || node.places[operand] != place) ++operand;
  return operand;
}

}  // namespace

Value Graph::NewValue(Value::Data data) { return Value(&values_.emplace_back(std::move(data))); }

Value Graph::AddInput(std::string name, TensorType type, Part part) {
  Require<LimitError>(type.shape.size() <= kMaxRank, "input '{}' has rank {}, and the limit is {}",
                      name, type.shape.size(), kMaxRank);
  RequireCountable(type);
  Require(input_names_.insert(name).second || !StartsTensor(part), "two inputs are named '{}'",
          name);
  inputs_.push_back({std::move(name), NewValue({std::move(type)}), part});
  return inputs_.back().value;
}

Value Graph::RetypeInput(size_t index, TensorType type) {
  return inputs_[index].value = NewValue({std::move(type)});
}

void Graph::AddOutput(GraphOutput output) {
  Require(output_names_.insert(output.name).second || !StartsTensor(output.part),
          "two outputs are named '{}'", output.name);
  output.value.data_->is_output = true;
  outputs_.push_back(std::move(output));
}

void Graph::RemoveOutputs() {
  for (const GraphOutput& output : outputs_) output.value.data_->is_output = false;
  outputs_.clear();
  output_names_.clear();
}

Value Graph::AddConstant(Tensor tensor) {
  TensorType type = {tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()}};
  return NewValue({.type = std::move(type), .constant = std::move(tensor)});
}

Node& Graph::AddNode(Position before, Op op, Values inputs, std::vector<TensorType> types) {
  ThrowIfCancelled();
  RequireWithin(Limit::kNodes, "the graph has grown to", nodes_.size() + 1, "nodes");
  std::ranges::for_each(types, RequireCountable);
  const auto position = nodes_.insert(
      before, {std::move(op), std::move(inputs), {}, constraints_.origin(), constraints_.region()});
  Node& node = *position;
  node.position = position;
  node.places.resize(node.inputs.size());
  for (size_t operand = 0; operand < node.inputs.size(); ++operand) AddUse(node, operand);
  for (TensorType& type : types) node.outputs.push_back(NewValue({std::move(type), &node}));
  return node;
}

void Graph::AddUse(Node& node, size_t operand) {
  if (const Value value = node.inputs[operand]) {
    node.places[operand] = value.users().size();
    value.data_->users.push_back(&node);
  }
}

void Graph::RemoveUse(Node& node, size_t operand) {
  const Value value = node.inputs[operand];
  if (!value) return;
  std::vector<Node*>& users = value.data_->users;
  Node& last = *users.back();
  const size_t place = node.places[operand];
  last.places[OperandAt(last, value, users.size() - 1)] = place;
  users[place] = &last;
  users.pop_back();
  node.places[operand] = SIZE_MAX;
}

void Graph::Replace(Value old_value, Value new_value) {
  const std::vector<Node*> users = std::exchange(old_value.data_->users, {});
  for (size_t place = 0; place < users.size(); ++place) {
    const size_t operand = OperandAt(*users[place], old_value, place);
    users[place]->inputs[operand] = new_value;
    AddUse(*users[place], operand);
  }
  if (std::exchange(old_value.data_->is_output, false)) {
    new_value.data_->is_output = true;
    for (GraphOutput& output : outputs_) {
      if (output.value == old_value) output.value = new_value;
    }
  }
  for (Values pending = {old_value}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (!value || !IsUnused(value)) continue;
    value.data_->constant.reset();
    if (value.producer() == nullptr || !IsUnused(*value.producer())) continue;
    const Values operands = Erase(*value.producer());
    pending.insert(pending.end(), operands.begin(), operands.end());
  }
}

Values Graph::Erase(Node& node) {
  for (const Value output : node.outputs) output.data_->producer = nullptr;
  for (size_t operand = 0; operand < node.inputs.size(); ++operand) {
    RemoveUse(node, operand);
  }
  Values inputs = std::move(node.inputs);
  nodes_.erase(node.position);
  return inputs;
}

void Graph::EraseUnused() {
  for (auto next = nodes_.end(); next != nodes_.begin();) {
    if (IsUnused(*std::prev(next))) {
      Erase(*std::prev(next));
    } else {
      --next;
    }
  }
  for (Value::Data& data : values_) {
    if (IsUnused(Value(&data))) data.constant.reset();
  }
}

void Graph::ResolveSizes() {
  for (const Node& node : nodes_) {
    constraints_.set_region(node.region);
    for (const Value output : node.outputs) {
      for (Dim& size : output.data_->type.shape) size = constraints_.Resolve(size);
      RequireCountable(output.type());
    }
  }
}

Graph::Checkpoint Graph::checkpoint() const {
  return {inputs_.size(),
          nodes_.size(),
          values_.size(),
          constraints_.symbols().size(),
          constraints_.all().size(),
          constraints_.region()};
}

void Graph::RollBack(const Checkpoint& checkpoint) {
  Require<UnsupportedError>(inputs_.size() == checkpoint.inputs,
                            "a LoD that only a loop or branch reveals is not supported");
  while (nodes_.size() > checkpoint.nodes) Erase(nodes_.back());
  values_.resize(checkpoint.values);
  constraints_.Truncate(checkpoint.symbols, checkpoint.constraints);
  constraints_.set_region(checkpoint.region);
}

Value AddLevelInput(Graph& graph, const std::string& name, size_t outer) {
  const Dim count = graph.constraints().NewSymbol(
      Format("{}.sequences{}", name, outer > 0 ? std::to_string(outer) : ""));
  return graph.AddInput(name, {DType::kInt64, {count}}, Part::kLevel);
}

std::string ToString(const Graph& graph) {
  std::unordered_map<Value, std::string, Value::Hash> names;
  for (const GraphInput& input : graph.inputs()) names[input.value] = input.name;
  const auto list = [&](const Values& values) {
    std::vector<std::string> items;
    for (const Value value : values) {
      if (value && value.constant() != nullptr) {
        items.push_back(ToString(value.type()));
      } else if (value) {
        items.push_back(names.try_emplace(value, Format("%{}", names.size())).first->second);
      }
    }
    return Join(items);
  };
  std::string text;
  for (const Node& node : graph.nodes()) {
    text += Format("{} = {} ({})\n", list(node.outputs), node.op.Describe(), list(node.inputs));
  }
  return text;
}

}  // namespace proa::core
