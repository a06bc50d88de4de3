#pragma once

#include <optional>

#include "ops/builder.h"
#include "ops/layers.h"

namespace proa::core {

/// A Linear, Conv or ConvTranspose with constant weights, taken apart so that a rule can change
/// some of it and build it again.
struct Layer {
  /// The layer that computes `value`, if one does.
  static std::optional<Layer> Of(Value value);
  /// The same, if only one operand reads it.
  static std::optional<Layer> Absorbable(Value value) {
    return value.HasSoleUse() ? Of(value) : std::nullopt;
  }

  bool HasActivation() const { return epilogue.activation.fn != Unary::Fn::kIdentity; }
  /// Whether its output is still just the weighted sum and the bias.
  bool IsAffine() const { return !HasActivation() && !operands[kLayerResidual]; }

  Value Build(GraphBuilder& b) const;

  const Node* node;
  /// Indexed by LayerOperand.
  Values operands;
  Epilogue epilogue;
};

}  // namespace proa::core
