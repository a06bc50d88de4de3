#pragma once

#include <optional>
#include <unordered_map>

#include "formats/paddle/expansion.h"

namespace proa::core::paddle {

/// In a program that was quantized for oneDNN, ordinary operators take and give 8-bit tensors, and
/// their attributes hold the scales. This follows those tensors through the operations, in order,
/// and makes each operation compute on reals.
class OneDnnInt8 {
 public:
  void DequantizeOperands(Expansion& op);
  /// For the same operation, once all else is in place.
  void QuantizeResult(Expansion& op);

 private:
  /// Absent for reals.
  std::optional<DType> TypeOf(const Slot* slot) const;
  void DequantizeLayer(Expansion& op, DType input);

  std::unordered_map<VariableId, DType> types_;
  /// Of the current operation.
  std::vector<Slot> outputs_;
  std::optional<DType> result_;
  /// Set if that result was computed in reals.
  std::optional<float> result_scale_;
};

}  // namespace proa::core::paddle
