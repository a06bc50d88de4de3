#pragma once

#include "graph/op.h"

namespace proa::core {

/// (parents): follows each beam of a search back from the last step.
///
/// The int64 operand [steps, batch, beams] tells which beam of the step before each one continues.
/// The result has the same type, and tells on which beam each final one lay at every step.
struct BeamHistory {
  static constexpr std::string_view kName = "BeamHistory";

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
};

}  // namespace proa::core
