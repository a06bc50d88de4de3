#pragma once

#include <cstdint>

#include "base/workers.h"
#include "cpu/isa.h"
#include "ops/layers.h"

namespace proa::core::cpu {

/// Where the terms of a left row lie, from its pointer on: `lines` of `runs` of `length` adjacent
/// floats. A convolution's window is such a row, so it is read in place.
struct RowLayout {
  int64_t length = 0;
  int64_t runs = 1;
  int64_t run_stride = 0;
  int64_t lines = 1;
  int64_t line_stride = 0;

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
  /// The bias and then a row per term, each padded to whole vectors.
  const float* panel;
  /// The columns of the output and the residual that the panel gives.
  Range columns;
  /// Only a cheap activation is applied.
  const Epilogue* epilogue;
};

struct GemmRoutines {
  int64_t lanes;
  /// The widest that a panel may be.
  int64_t panel_vectors;
  int64_t lone_row_panels;

  void (*multiply)(const PanelProduct& product);
  /// For one row, and `lone_row_panels` panels of the full width that follow one another.
  void (*multiply_lone_row)(const PanelProduct& product);
  /// Copies a strided matrix into rows that are padded with zeros to whole vectors.
  void (*pack)(const float* from, int64_t rows, int64_t row_stride, int64_t columns,
               int64_t column_stride, float* to);
  /// Writes each row times `gate` to consecutive rows of `to`, and points `rows` at those.
  void (*gate_rows)(const float** rows, int64_t count, const float* gate, int64_t length,
                    float* to);
};

const GemmRoutines& GemmFor(Isa isa);

/// Whether kernels apply an activation while their sums are still in registers.
inline bool IsCheap(const Unary& op) {
  return op.fn == Unary::Fn::kIdentity || op.fn == Unary::Fn::kClamp || op.fn == Unary::Fn::kGate;
}

}  // namespace proa::core::cpu
