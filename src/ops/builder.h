#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace proa::core {

/// Adds nodes to a graph. Each is checked by its shape rule at the call that makes it, and one
/// whose operands are constants or symbolic sizes is computed on the spot. An operator that does
/// not take 16-bit floats computes them in float32.
class GraphBuilder {
 public:
  /// Appends to the graph.
  explicit GraphBuilder(Graph& graph) : GraphBuilder(graph, graph.nodes().end()) {}
  GraphBuilder(Graph& graph, Graph::Position before) : graph_(&graph), before_(before) {}

  Graph& graph() const { return *graph_; }
  /// Its origin names the nodes that are made.
  Constraints& sizes() const { return graph_->constraints(); }

  /// For an operator with one result.
  Value Apply(Op op, Values inputs) { return ApplyAll(std::move(op), std::move(inputs)).at(0); }
  Values ApplyAll(Op op, Values inputs);
  /// Adds just this node, even if its operands are constants.
  Values AddNode(Op op, Values inputs);

  /// A 16-bit float as float32, unrounded if that is how it was computed. Others stay as they are.
  Value Widened(Value x);
  /// Undoes Widened, for a result that is to be of `dtype`.
  Value Narrowed(Value x, DType dtype);

  Value Constant(Tensor tensor);
  /// A constant of rank 0.
  Value Scalar(double value, DType dtype = DType::kFloat32);

  /// An int32, int64 or boolean tensor of these elements: a vector, unless a shape is given.
  Value FromSizes(Dims elements, DType dtype = DType::kInt64,
                  std::optional<Shape> shape = std::nullopt);
  /// The elements of a small integer tensor. Those that depend on data become new symbols, which
  /// a run binds when it gets here.
  Dims ToSizes(Value integers);

 private:
  std::vector<TensorType> Infer(const Op& op, const Values& inputs) const;
  Values ApplyAsGiven(Op op, Values inputs);
  std::optional<Values> FoldConstants(const Op& op, const Values& inputs,
                                      const std::vector<TensorType>& types);

  Graph* graph_;
  Graph::Position before_;
};

/// The elements of a small integer or boolean tensor, if they do not depend on data.
std::optional<Dims> KnownSizes(Value value);

/// Runs an operator's reference on a model's constants, for results of these constant types.
std::vector<Tensor> EvaluateReference(const Op& op, std::span<const View> inputs,
                                      const std::vector<TensorType>& types);

}  // namespace proa::core
