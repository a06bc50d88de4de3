#pragma once

#include <cstdint>

#include <array>
#include "cpu/isa.h"
#include "ops/recurrent.h"

namespace proa::core::cpu {

/// One step of the sequences that are still running.
struct CellStep {
  const Recurrent* op;
  int64_t sequences;
  int64_t units;
  /// Where each gate starts in a row of the sums or the products.
  std::array<int64_t, 4> gates;
  /// A row per sequence in each: the recurrent products of all gates, and the two states.
  const float* sums;
  float* hidden;
  float* cell;
  /// Where each sequence's new state goes in the results. Its input products lie at that offset
  /// times the number of gates.
  const int64_t* offsets;
  const float* products;
  float* all_hidden;
  // These two may be null.
  float* all_cells;
  const float* extra;
};

struct CellRoutines {
  /// For kGruResetFirst: writes the hidden states times their reset gates to `cell`.
  void (*reset)(const CellStep& step);
  void (*advance)(const CellStep& step);
};

const CellRoutines& CellsFor(Isa isa);

/// Whether these routines have an activation.
inline bool SuitsCells(const Unary& op) {
  using enum Unary::Fn;
  return op.fn == kSigmoid || op.fn == kTanh || op.fn == kIdentity || op.fn == kClamp ||
         op.fn == kLeakyRelu;
}

}  // namespace proa::core::cpu
