#pragma once

#include "graph/op.h"

namespace proa::core {

/// The best tags for each sequence of a ragged batch, as in a conditional random field.
///
/// The operands are emissions [L, K], transitions [K, K] from a row's tag to a column's, the scores
/// [K] of the first tag and of the last, and the sequences' ends [B]. The results are each path's
/// score [B], and the int64 tags [L]. The lowest tag wins a tie.
struct Viterbi {
  static constexpr std::string_view kName = "Viterbi";

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call& call) const;
};

}  // namespace proa::core
