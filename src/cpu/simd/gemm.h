#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "base/workers.h"
#include "cpu/isa.h"
#include "ops/layers.h"

namespace proa::core::cpu {

/// What each 32-bit word of a product's operands holds. Pointers to words are float pointers.
enum class Terms : uint8_t {
  kFloat,
  /// Two int16.
  kPairs,
  /// Four bytes. Those on the right are signed, and those on the left are a LeftByte.
  kQuads,
};

// What the architecture's own product of bytes takes.
#if defined(__x86_64__)
using LeftByte = uint8_t;
#else
using LeftByte = int8_t;
#endif

/// Moves a level of 0 to 255 into that type's range. A zero point moves with it.
constexpr LeftByte ToLeftByte(int32_t level) {
  return static_cast<LeftByte>(level + std::numeric_limits<LeftByte>::min());
}

constexpr int64_t TermsPerWord(Terms terms) { return int64_t{1} << static_cast<int>(terms); }

/// The rows that a panel starts with, before those of its terms. A float one has only the first.
enum HeaderRow : uint8_t {
  kBiasRow,
  /// What 1 stands for in each column.
  kStepRow,
  /// For quads, each column's sum as int32.
  kSumRow,
  kIntegerHeaderRows,
};

constexpr int64_t HeaderRows(Terms terms) {
  return terms == Terms::kFloat ? 1 : int{kIntegerHeaderRows};
}

/// Where the terms of a left row lie, from its pointer on: `lines` of `runs` of `length` adjacent
/// words. A convolution's window is such a row, so it is read in place.
struct RowLayout {
  int64_t length = 0;
  int64_t runs = 1;
  int64_t run_stride = 0;
  int64_t lines = 1;
  int64_t line_stride = 0;
  /// How far past the pointer the first lies.
  int64_t offset = 0;

  int64_t depth() const { return lines * runs * length; }
};

/// Some rows of the left operand, times one packed panel of the right.
///
/// Rows are given by pointers, so they can come from and go to anywhere: across the rows of an
/// image, or to every other pixel of it. Each sum is taken in one fixed order, whatever the rows
/// around it.
struct PanelProduct {
  /// Each array of pointers repeats its last entry this many times past `rows`.
  static constexpr int64_t kSpareRows = 8;

  const float* const* left;
  float* const* out;
  /// May be null. It must not overlap `out`.
  const float* const* residual;
  int64_t rows;
  RowLayout layout;
  /// The header and then a row per word, each padded to whole vectors.
  const float* panel;
  /// The columns of the output and the residual that the panel gives.
  Range columns;
  /// Only a cheap activation is applied.
  const Epilogue* epilogue;
  /// For integers, what 1 stands for in each left row. It has spare entries too.
  const float* steps = nullptr;
  /// For quads, the LeftByte that stands for 0 on the left.
  int32_t zero_point = 0;
  /// Whether to draw the next panel into the cache meanwhile.
  bool prefetches = false;
  /// For floats that are not folded: whether the sums start from `out`, and not from the header.
  bool resumes = false;
};

/// A few columns would leave much of their last vector empty. Folded, each column has this many
/// adjacent lanes, which take adjacent terms, and are added up at the end.
inline constexpr std::array<int64_t, 2> kFolds = {2, 4};
/// The vectors of a folded panel. With two or four, half the fold would do as well.
inline constexpr std::array<int, 2> kFoldedVectors = {1, 3};

struct PanelRoutines {
  void (*multiply)(const PanelProduct& product);
  /// For one row, and GemmRoutines::lone_row_panels panels of the full width in a row.
  void (*multiply_lone_row)(const PanelProduct& product);
};

struct GemmRoutines {
  int64_t lanes;
  /// The widest that a panel may be.
  int64_t panel_vectors;
  int64_t lone_row_panels;

  PanelRoutines floats;
  /// For each of kFolds. A folded matrix is a single panel.
  std::array<PanelRoutines, kFolds.size()> folded;
  /// Copies a matrix into rows that are padded with zeros to whole vectors. One of its strides must
  /// be 1.
  void (*pack)(const float* from, int64_t rows, int64_t row_stride, int64_t columns,
               int64_t column_stride, float* to);
  /// Points at `count` rows that lie evenly apart. It may write up to kSpareRows pointers more.
  void (*list_rows)(const float* first, int64_t stride, int64_t count, const float** rows);
  /// Writes each row times `gate` to consecutive rows of `to`, and points `rows` at those.
  void (*gate_rows)(const float** rows, int64_t count, const float* gate, int64_t length,
                    float* to);
};

const GemmRoutines& GemmFor(Isa isa);

/// Null for quads where pairs are faster.
const PanelRoutines* IntegerGemmFor(Isa isa, Terms terms);

/// Whether kernels apply an activation while their sums are still in registers.
inline bool IsCheap(const Unary& op) {
  return op.fn == Unary::Fn::kIdentity || op.fn == Unary::Fn::kClamp || op.fn == Unary::Fn::kGate;
}

}  // namespace proa::core::cpu
