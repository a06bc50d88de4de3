#pragma once

#include "cpu/simd/gemm.h"

// Rounds the operands of a float product to int16. Each left row and each right column is scaled to
// a fixed L2 norm, so by the Cauchy-Schwarz inequality no sum, nor any part of one, exceeds the
// product of the two norms.

namespace proa::core::cpu {

inline constexpr float kLeftNorm = 32000;
inline constexpr float kRightNorm = 66000;
/// The error of a sum grows with the root of its length, and here it is a thousandth.
inline constexpr int64_t kLongestRoundedSum = 128 * 128;

// Rounding adds at most half the root of that to a norm, and its float32 sum is good to 0.1%.
static_assert((kLeftNorm * 1.001 + 64) * (kRightNorm * 1.001 + 64) < INT32_MAX);
static_assert(kLeftNorm * 1.001 + 1 < INT16_MAX);

/// Left rows to round.
struct RowRounding {
  /// Rounded rows, and what is kept of them on the way, are padded to a multiple of these terms.
  static constexpr int64_t kPadding = 32;
  /// The rows whose norms are taken together.
  static constexpr int64_t kGroup = 4;

  const float* const* rows;
  int64_t count;
  RowLayout layout;
  /// Null, or a factor for each term.
  const float* balance;
  /// Room for a group of padded rows.
  float* scratch;
  int16_t* to;
  /// What 1 stands for in each. It is NaN where a row is not finite, or too large or too small for
  /// its squares, and such a row becomes zeros.
  float* steps;
};

struct RoundingRoutines {
  /// Returns false if some row's step is NaN.
  bool (*round_rows)(const RowRounding& task);
  /// Makes a panel of pairs from a float one, each of whose terms is first multiplied by its entry
  /// in `factors`, unless that is null. Returns false if a column is out of range or not finite.
  bool (*round_panel)(const float* panel, int64_t depth, int64_t width, const float* factors,
                      float* to);
  /// Adds the squares of each term's weights in a float panel to `squares`.
  void (*add_squares)(const float* panel, int64_t depth, int64_t width, float* squares);
};

const RoundingRoutines& RoundingFor(Isa isa);

}  // namespace proa::core::cpu
