#pragma once

#include <array>
#include <memory>

#include "cpu/image.h"
#include "cpu/simd/elementwise.h"
#include "cpu/simd/gemm.h"

namespace proa::core::cpu {

struct StridedMatrix {
  const float* data;
  int64_t row_stride;
  int64_t column_stride = 1;
};

/// The right operand of a product with its bias, cut into panels of columns that each lie in memory
/// in the order that they are read.
class PackedMatrix {
 public:
  PackedMatrix(Isa isa, int64_t depth, int64_t columns);

  int64_t depth() const { return depth_; }
  int64_t columns() const { return columns_; }
  int64_t panels() const { return panels_; }
  /// The floats that it takes, a whole number of cache lines.
  int64_t floats() const;
  int64_t bytes() const { return floats() * int64_t{sizeof(float)}; }
  /// Roughly what one left row costs.
  int64_t CyclesPerRow() const { return vectors_ * (depth_ / 2 + 4); }

  /// Packs into aligned memory that must outlive this object. `bias` may be null.
  void PackInto(float* memory, const StridedMatrix& matrix, const float* bias = nullptr);
  /// Packs into memory of its own.
  void Pack(const StridedMatrix& matrix, const float* bias = nullptr);
  /// The inverse, without the bias.
  void Unpack(float* matrix, int64_t row_stride) const;

  Range ColumnsOf(Range panels) const;
  const float* Panel(Range columns) const { return data_ + columns.begin * (depth_ + 1); }

 private:
  const GemmRoutines* routines_;
  int64_t depth_;
  int64_t columns_;
  int64_t vectors_;
  int64_t panels_;
  const float* data_ = nullptr;
  std::shared_ptr<void> owned_;
};

/// Applies an epilogue to `count` finished sums, in place. `residual` may be null.
void FinishSums(const ElementwiseRoutines& routines, const Epilogue& epilogue, float* sums,
                const float* residual, int64_t count);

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

  /// Computes the columns of `panels`. `right` must outlive this object.
  Gemm(Isa isa, const PackedMatrix& right, Range panels, const RowLayout& layout,
       const Epilogue& epilogue = {});
  /// For all of the columns, with rows that are contiguous.
  Gemm(Isa isa, const PackedMatrix& right)
      : Gemm(isa, right, {0, right.panels()}, {right.depth()}) {}

  /// Multiplies contiguous left rows by `gate` first, until the next call.
  void SetGate(const float* gate, float* scratch);
  static int64_t GateScratchFloats(int64_t depth);

  /// Queues rows. Either all have a residual, or none.
  void Add(int64_t count, Rows left, Rows out, Rows residual = {});
  /// Computes what is queued. It must be called at the end.
  void Flush();

 private:
  static int64_t BlockRows(int64_t depth);
  void FinishCostlyActivation();

  const GemmRoutines* gemm_;
  const ElementwiseRoutines* elementwise_;
  const PackedMatrix* right_;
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
