#pragma once

#include "graph/op.h"

namespace proa::core {

/// The best tags for each of several sequences, as in a conditional random field.
///
/// The operands are emissions [L, K], transitions [K, K] from a row's tag to a column's, the scores
/// [K] of the first tag and of the last, and int64 vectors [B] of the rows where each sequence
/// starts and ends. The results are each sequence's score [B], and each row's int64 tag [L], which
/// is 0 outside the sequences. The lowest tag wins a tie.
struct Viterbi {
  static constexpr std::string_view kName = "Viterbi";

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call& call) const;
};

}  // namespace proa::core
