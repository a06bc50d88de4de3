#pragma once

#include <string>
#include <vector>

#include "ops/compose.h"
#include "support/tensors.h"

namespace proa::core::testing {

/// A graph under construction, together with a tensor for each of its inputs.
class Network {
 public:
  explicit Network(uint64_t seed = 0) : random(seed) {}

  /// An input whose sizes are constant, but for those on `symbolic_axes`.
  Value Input(Tensor tensor, const std::vector<int64_t>& symbolic_axes = {});
  Value Input(Shape shape, const std::vector<int64_t>& symbolic_axes = {}) {
    return Input(random.Floats(std::move(shape)), symbolic_axes);
  }
  Value Weights(Shape shape, float low = -1, float high = 1) {
    return b.Constant(random.Floats(std::move(shape), low, high));
  }
  void Output(Value value) { graph.AddOutput({Format("y{}", graph.outputs().size()), value}); }

  std::vector<View> InputViews() const;
  /// What the sizes come to for the inputs.
  Shape Numbers(const Dims& sizes) const;
  /// The outputs, from each node's reference in turn. It shares no code with the runtime.
  std::vector<Tensor> Interpret() const;
  /// The descriptions of all nodes but reshapes, in order.
  std::vector<std::string> Operators() const;

  Random random;
  Graph graph;
  GraphBuilder b{graph};
  std::vector<Tensor> inputs;
  /// What random products add to their sizes, to be worth rounding to int16.
  int64_t extra = 0;
};

}  // namespace proa::core::testing
