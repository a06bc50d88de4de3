#pragma once

#include <memory>

#include "cpu/panels.h"

namespace proa::core::cpu {

/// Some columns of an IntegerLayer's weights in panels, with their steps and their bias. Each
/// tap's channels are padded with zeros to whole words.
class PackedLevels {
 public:
  /// `steps` and `bias` are for all columns, and the latter may be null.
  PackedLevels(Isa isa, const View& weights, Range columns, const float* steps, const float* bias);

  /// Writes its own columns of the weights.
  void Unpack(const View& weights) const;

  Terms terms() const { return terms_; }
  int64_t words_per_tap() const { return words_per_tap_; }
  const Panels& panels() const { return panels_; }

 private:
  void ForLevels(const View& weights, const auto& visit) const;

  Terms terms_;
  int64_t words_per_tap_;
  int64_t first_column_;
  Panels panels_;
  std::shared_ptr<void> memory_;
};

}  // namespace proa::core::cpu
