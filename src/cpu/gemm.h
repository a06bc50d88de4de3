#pragma once

#include <array>

#include "cpu/image.h"
#include "cpu/packed_matrix.h"
#include "cpu/simd/elementwise.h"

namespace proa::core::cpu {

/// Applies an epilogue to `count` finished sums, in place. `residual` may be null.
void FinishSums(const ElementwiseRoutines& routines, const Epilogue& epilogue, float* sums,
                const float* residual, int64_t count);

/// Calls `finish` with each longest range of rows that all `adjoin` the one before. Each row alone
/// may be only a few floats.
void ForAdjacentRows(int64_t rows, const auto& adjoin, const auto& finish) {
  for (int64_t first = 0, end = 1; first < rows; first = end++) {
    while (end < rows && adjoin(end)) ++end;
    finish(Range{first, end});
  }
}

/// The one matrix product behind convolutions, linear layers, attention and recurrence.
///
/// It gathers left rows from wherever they lie, and multiplies a block of them at a time, so that
/// each panel is read from the cache for many rows.
class Gemm {
 public:
  /// Rows that lie evenly apart.
  struct Rows {
    float* first;
    int64_t stride;
  };

  /// The most rows in a block. Every tile's height divides it.
  static constexpr int64_t kBlockRows = 192;

  /// The rows in a block, if its left rows of `depth` words are copied first.
  static int64_t BlockRows(int64_t depth);

  /// The aligned memory that it needs during Add and Flush, a whole number of cache lines.
  static int64_t ScratchFloats(const PackedMatrix& right);

  /// Computes the columns of `panels`. `right` must outlive this object.
  Gemm(Isa isa, const PackedMatrix& right, float* scratch, Range panels, const RowLayout& layout,
       const Epilogue& epilogue = {});
  /// For all of the columns, with rows that are contiguous.
  Gemm(Isa isa, const PackedMatrix& right, float* scratch)
      : Gemm(isa, right, scratch, {0, right.panels()}, {right.depth()}) {}

  /// Multiplies contiguous left rows by `gate` first, until the next call.
  void SetGate(const float* gate, float* scratch);
  static int64_t GateScratchFloats(int64_t depth);

  /// Queues rows. Either all have a residual, or none.
  void Add(int64_t count, Rows left, Rows out, Rows residual = {});
  /// Computes what is queued. It must be called at the end.
  void Flush();

 private:
  void MultiplyRounded(const PanelProduct& floats) const;
  void FinishCostlyActivation();

  Isa isa_;
  const GemmRoutines* routines_;
  const PackedMatrix* right_;
  float* scratch_;
  Range panels_;
  RowLayout layout_;
  Epilogue epilogue_;
  const float* gate_ = nullptr;
  float* gate_scratch_ = nullptr;
  int64_t block_rows_;
  int64_t rows_ = 0;
  std::array<const float*, kBlockRows + PanelProduct::kSpareRows> left_;
  std::array<float*, kBlockRows + PanelProduct::kSpareRows> out_;
  std::array<const float*, kBlockRows + PanelProduct::kSpareRows> residual_;
};

/// The pixels of an image from one on along its row, as rows of a product.
inline Gemm::Rows PixelsOf(const Image& image, int64_t item, int64_t row, int64_t column) {
  return {image.Pixel(item, row, column), image.pixel_stride};
}

}  // namespace proa::core::cpu
