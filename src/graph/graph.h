#pragma once

#include <deque>
#include <list>
#include <string>
#include <unordered_set>
#include <vector>

#include "graph/constraints.h"
#include "graph/op.h"
#include "graph/value.h"

namespace proa::core {

struct Node {
  Op op;
  Values inputs;
  Values outputs;
  /// The node of the source model that this one comes from.
  std::string origin;
  Region region = 0;
  std::list<Node>::iterator position = {};
  /// For each operand, where this node is among its users. A weight may have thousands of those.
  std::vector<size_t> places = {};

  /// Empty if the operand was left out.
  Value Optional(size_t index) const { return index < inputs.size() ? inputs[index] : Value(); }
};

/// The operator that computes `value`, if it is a `T`.
template <class T>
const T* ProducedBy(Value value) {
  return value.producer() != nullptr ? value.producer()->op.As<T>() : nullptr;
}

/// An operand of the node that computes `value`.
inline Value OperandOf(Value value, size_t index = 0) { return value.producer()->Optional(index); }

/// A ragged or sparse tensor of the caller's is several inputs or outputs of one name, and this
/// tells them apart. Saved engines hold these numbers.
enum class Part : uint8_t {
  kElements,
  /// Where each sequence ends, as int64. There is one per level, the outermost first.
  kLevel,
  /// An empty tensor [0, rows, columns] that stands for a sparse matrix.
  kSparseShape,
  // A sparse matrix line by line, as the operands of SparseMatMul.
  kRowEnds,
  kRowIndices,
  kRowValues,
  kColumnEnds,
  kColumnIndices,
  kColumnValues,
};

struct GraphInput {
  std::string name;
  /// Each of its sizes is a constant or a lone symbol.
  Value value;
  Part part = Part::kElements;
};

struct GraphOutput {
  std::string name;
  Value value;
  /// Axes that the caller does not see in a run where their size is 1.
  std::vector<int64_t> dropped_if_one = {};
  Part part = Part::kElements;
};

/// Nodes in an order that they can run in, and the values between them.
class Graph {
 public:
  using Position = std::list<Node>::iterator;

  /// How far a graph had been built.
  struct Checkpoint {
    size_t inputs;
    size_t nodes;
    size_t values;
    size_t symbols;
    size_t constraints;
    Region region;
  };

  /// Elements of constants, over all the time that a graph is built.
  struct Tally {
    int64_t given = 0;
    int64_t folded = 0;
  };

  Graph() = default;
  // Moving a deque allocates, and so may throw.
  // NOLINTBEGIN(performance-noexcept-move-constructor)
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;
  // NOLINTEND(performance-noexcept-move-constructor)

  /// Both throw ModelError for a name that is taken.
  Value AddInput(std::string name, TensorType type, Part part = Part::kElements);
  void AddOutput(GraphOutput output);
  void RemoveOutputs();
  /// Gives an input a new value of another type. All that read the old one must then be redirected.
  Value RetypeInput(size_t index, TensorType type);

  Value AddConstant(Tensor tensor);
  /// Inserts a node whose shape rule has given `types`.
  Node& AddNode(Position before, Op op, Values inputs, std::vector<TensorType> types);

  /// Makes all that read `old_value` read `new_value`, and erases what that leaves unused.
  void Replace(Value old_value, Value new_value);
  /// Erases the nodes and frees the constants that no output depends on.
  void EraseUnused();
  /// In the shapes of all nodes, puts constants for the sizes that constraints tie to them.
  void ResolveSizes();
  /// Frees a constant's elements. Afterwards only Value::Elements reads them, through `restore`.
  void ReleaseConstant(Value value, std::function<Tensor()> restore) {
    value.data_->constant.reset();
    value.data_->restore = std::move(restore);
  }

  Checkpoint checkpoint() const;
  /// Takes back all that was appended since the checkpoint, which cannot include an input.
  void RollBack(const Checkpoint& checkpoint);

  std::list<Node>& nodes() { return nodes_; }
  const std::list<Node>& nodes() const { return nodes_; }
  const std::vector<GraphInput>& inputs() const { return inputs_; }
  const std::vector<GraphOutput>& outputs() const { return outputs_; }
  Tally& tally() { return tally_; }
  Constraints& constraints() { return constraints_; }
  const Constraints& constraints() const { return constraints_; }

 private:
  Value NewValue(Value::Data data);
  static void AddUse(Node& node, size_t operand);
  static void RemoveUse(Node& node, size_t operand);
  /// Erases a node, and returns the operands that it read.
  Values Erase(Node& node);

  std::deque<Value::Data> values_;
  std::list<Node> nodes_;
  std::vector<GraphInput> inputs_;
  std::vector<GraphOutput> outputs_;
  std::unordered_set<std::string> input_names_;
  std::unordered_set<std::string> output_names_;
  Constraints constraints_;
  Tally tally_;
};

inline constexpr int64_t kMaxLodLevels = 64;

/// Gives an input the next level of its LoD, which has `outer` levels so far.
Value AddLevelInput(Graph& graph, const std::string& name, size_t outer);

/// A line per node.
std::string ToString(const Graph& graph);

}  // namespace proa::core
