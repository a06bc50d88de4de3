#pragma once

#include "cpu/simd/gemm.h"

namespace proa::core::cpu {

/// The right operand of a product, cut into panels of columns that each lie in memory in the order
/// that they are read. This knows where everything is, and others fill and own the memory.
class Panels {
 public:
  /// `terms` must be available on that instruction set. Floats are folded where that is faster, by
  /// a factor of `run`, which must divide the length of each run of a left row.
  Panels(Isa isa, Terms terms, int64_t depth, int64_t columns, int64_t run = 1);

  int64_t count() const { return count_; }
  int64_t columns() const { return columns_; }
  /// The adjacent lanes that each column has.
  int64_t fold() const { return fold_; }
  /// The rows of a panel after its header. Unless it is folded, the 32-bit words of a left row.
  int64_t words() const { return words_; }
  /// The floats that it takes, a whole number of cache lines.
  int64_t floats() const;
  /// Roughly what one left row costs.
  int64_t CyclesPerRow() const { return vectors_ * (words_ / 2 + 4); }

  /// `memory` is aligned.
  void PlaceAt(float* memory) { data_ = memory; }

  Range ColumnsOf(Range panels) const;
  /// Calls `visit(columns, width, panel)` for each panel, whose rows are `width` words long.
  void ForEach(const auto& visit) const {
    for (int64_t panel = 0; panel < count_; ++panel) {
      const Range columns = ColumnsOf({panel, panel + 1});
      visit(columns, RoundUp(columns.size() * fold_, gemm_->lanes), PanelOf(columns));
    }
  }
  float* PanelOf(Range columns) const { return data_ + columns.begin * (header_rows_ + words_); }

  /// Computes a product for each of these panels. It needs all of its fields but theirs.
  void Multiply(PanelProduct product, Range panels) const;

 private:
  void FoldIfFaster(int64_t run);
  void MultiplyInSlices(const PanelProduct& whole, int64_t most_terms) const;

  const GemmRoutines* gemm_;
  const PanelRoutines* routines_;
  int64_t fold_ = 1;
  int64_t header_rows_;
  int64_t words_;
  int64_t columns_;
  int64_t vectors_;
  int64_t count_;
  /// The vectors of each panel, and how many of the first panels have one more.
  int64_t narrowest_;
  int64_t wider_panels_;
  float* data_ = nullptr;
};

/// Fills the spare entries after the first `rows` of a PanelProduct's array.
void RepeatLast(auto& entries, int64_t rows) {
  std::fill_n(&entries[rows], PanelProduct::kSpareRows, entries[rows - 1]);
}

}  // namespace proa::core::cpu
