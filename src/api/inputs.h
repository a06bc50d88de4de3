#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "proa/engine.h"

namespace proa::core {

/// A model's inputs, and the checks that turn a caller's tensors into those of its graph. A ragged
/// or sparse one of the former is several of the latter.
class InputSignature {
 public:
  /// Room for one run's inputs, reused so that binding dense ones allocates nothing.
  struct Bound {
    /// By the caller's input.
    std::vector<const Argument*> given;
    /// By the graph's.
    std::vector<View> views;
    /// For the views that are not simply the caller's.
    std::vector<std::optional<Tensor>> made;
  };

  /// A `max_batch` of 0 is none.
  InputSignature(const Graph& graph, int64_t max_batch);

  const std::vector<TensorInfo>& infos() const { return infos_; }

  /// Throws InputError for a wrong name, dtype, rank, size or LoD.
  void Bind(std::span<const NamedView> given, Bound& bound) const;
  /// The shapes of the graph's inputs, after the same checks.
  std::vector<Shape> ShapesOf(std::span<const NamedShape> given) const;

  /// The graph's first input for one of the caller's. Throws InputError for a wrong name.
  size_t PortOf(std::string_view name) const;
  /// Whether a bound view is the caller's own, in a device's memory.
  bool IsOnDevice(size_t port, const Bound& bound) const;

  /// For errors, such as "input 'x' [1, 3, 48, 320]".
  std::string Describe(const Bound& bound) const;

 private:
  /// What one axis must equal: a constant, or an axis of an earlier port.
  struct AxisRule {
    std::optional<int64_t> fixed;
    size_t port = 0;
    size_t axis = 0;
  };

  /// An input of the graph.
  struct Port {
    size_t input;
    Part part;
    size_t level;
    /// A LoD that no node reads may be left out.
    bool is_read;
    std::vector<AxisRule> rules = {};
  };

  size_t IndexOf(std::string_view name, size_t guess) const;
  /// Whether there are levels to bind.
  bool CheckLevels(const Port& port, size_t given) const;
  void BindPort(size_t index, Bound& bound) const;
  void CheckShape(size_t index, std::span<const View> views) const;

  std::vector<TensorInfo> infos_;
  std::vector<Port> ports_;
  int64_t max_batch_;
};

}  // namespace proa::core
