#pragma once

#include <memory>
#include <optional>

#include "cpu/panels.h"

namespace proa::core::cpu {

/// One of its strides is 1.
struct StridedMatrix {
  const float* data;
  int64_t row_stride;
  int64_t column_stride = 1;
};

/// Whether a product with a matrix of this size is worth rounding to int16: it must be faster, and
/// its sums not too long. The number of left rows has no say, so a row's bits are its own affair.
bool GainsFromInt16(Isa isa, int64_t depth, int64_t columns);

/// An int16 kernel declines a node unless this holds, and leaves it to the FP32 one.
inline bool Suits(Precision precision, Isa isa, int64_t depth, int64_t columns) {
  return precision == Precision::kFp32 || GainsFromInt16(isa, depth, columns);
}

/// A float32 right operand with its bias, in panels.
///
/// In int16 it has rounded panels as well. The others still serve a row that cannot be rounded,
/// such as one that holds an infinity, and give the weights back to be saved.
class PackedMatrix {
 public:
  /// `run` is as for Panels.
  PackedMatrix(Isa isa, int64_t depth, int64_t columns, Precision precision = Precision::kFp32,
               int64_t run = 1);

  int64_t depth() const { return depth_; }
  int64_t columns() const { return floats_.columns(); }
  int64_t panels() const { return floats_.count(); }
  Range ColumnsOf(Range panels) const { return floats_.ColumnsOf(panels); }
  /// The floats that it takes, a whole number of cache lines.
  int64_t floats() const { return floats_.floats() + (rounded_ ? rounded_->floats() : 0); }
  /// What a product reads of those.
  int64_t bytes() const {
    return (rounded_ ? *rounded_ : floats_).floats() * int64_t{sizeof(float)};
  }
  /// Roughly what one left row costs.
  int64_t CyclesPerRow() const;

  /// Packs into aligned memory that must outlive this object.
  void PackInto(float* memory, const StridedMatrix& matrix);
  /// Packs into memory of its own. `bias` may be null.
  void Pack(const StridedMatrix& matrix, const float* bias = nullptr);
  /// The inverse, without the bias.
  void Unpack(float* matrix, int64_t row_stride) const;

  const Panels& unrounded() const { return floats_; }
  /// Null unless it is in int16, and all of its weights were fit to be rounded.
  const Panels* rounded() const { return rounded_ ? &*rounded_ : nullptr; }
  /// Null, or the factor for each term of a left row that `rounded` has been divided by.
  const float* balance() const { return balance_; }

 private:
  /// Calls `visit(row, column, packed weight)` for each weight of a folded matrix.
  void ForFolded(const auto& visit) const;
  void PackFloats(float* memory, const StridedMatrix& matrix, const float* bias);
  void Round(float* memory, const float* factors);

  Isa isa_;
  int64_t depth_;
  std::optional<Panels> rounded_;
  Panels floats_;
  const float* balance_ = nullptr;
  std::shared_ptr<void> owned_;
};

}  // namespace proa::core::cpu
