#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "proa/engine.h"

namespace proa::core {

/// A model's inputs, and the checks that turn a caller's tensors into them.
class InputSignature {
 public:
  /// Room for one run's inputs, reused so that binding them allocates nothing.
  struct Binding {
    /// In the model's order.
    std::vector<View> views;
    /// The inputs that could not be read in place.
    std::vector<Tensor> copies;
  };

  explicit InputSignature(const Graph& graph);

  const std::vector<TensorInfo>& infos() const { return infos_; }

  /// Throws InputError for a wrong name, dtype, rank or size.
  void Bind(std::span<const NamedView> given, Binding& binding) const;

  /// For errors, such as "input 'x' [1, 3, 48, 320]".
  std::string Describe(const Binding& binding) const;

 private:
  /// What one axis must equal: a constant, or an axis of an earlier input.
  struct AxisRule {
    std::optional<int64_t> fixed;
    size_t input = 0;
    size_t axis = 0;
  };

  size_t IndexOf(std::string_view name, size_t guess) const;
  void CheckShape(size_t input, std::span<const View> views) const;

  std::vector<TensorInfo> infos_;
  /// By input and axis.
  std::vector<std::vector<AxisRule>> rules_;
};

}  // namespace proa::core
