#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"
#include "proa/engine.h"
#include "runtime/context.h"

namespace proa::core {

/// A model's outputs, and how those of its graph make them up: a ragged one is followed there by
/// its levels.
class OutputSignature {
 public:
  using Buffers = std::vector<std::optional<Destinations::Buffer>>;

  /// The graph must outlive this.
  explicit OutputSignature(const Graph& graph);

  const std::vector<TensorInfo>& infos() const { return infos_; }

  /// Sorts the caller's buffers by the graph's output. Throws InputError for a wrong name or dtype,
  /// and for one that overlaps another or an input.
  void Bind(std::span<const OutputBuffer> given, std::span<const View> inputs,
            Buffers& buffers) const;

  Tensors Assemble(Tensors parts) const;

  /// Given the shapes of the graph's inputs. Throws InputError if those break a constraint.
  std::vector<NamedShape> ShapesFor(std::span<const Shape> inputs) const;

 private:
  const Graph* graph_;
  std::vector<TensorInfo> infos_;
};

}  // namespace proa::core
