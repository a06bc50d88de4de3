#pragma once

#include "graph/op.h"

namespace proa::core {

/// The recurrent part of an LSTM layer with T steps, B sequences, D directions and H units. Its
/// input products are a Linear before it. Gates are in the order input, forget, candidate, output.
///
/// Operands: the input products with all biases [T, B, D * 4H], the recurrent weights [D, H, 4H],
/// the first hidden and cell states [D, B, H], and optional int64 lengths [B]. Past a sequence's
/// length its output is 0 and its states stand still.
///
/// Results: every hidden state [T, B, D * H], and the last hidden and cell states [D, B, H].
struct Lstm {
  static constexpr std::string_view kName = "Lstm";

  enum Operand : uint8_t { kProducts, kWeights, kHidden, kCell, kLengths };
  enum class Direction : uint8_t { kForward, kBackward, kBoth };

  Direction direction = Direction::kForward;

  int64_t directions() const { return direction == Direction::kBoth ? 2 : 1; }
  /// The time that direction `index` visits at its `step` out of `steps`.
  int64_t TimeAt(int64_t index, int64_t step, int64_t steps) const {
    return index == 1 || direction == Direction::kBackward ? steps - 1 - step : step;
  }

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  double Flops(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
