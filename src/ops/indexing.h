#pragma once

#include "graph/op.h"

// Operators that read or write elements of any dtype at positions that are data. Indices are int32
// or int64. A negative one counts from the end, and one out of range is an InputError.

namespace proa::core {

/// (data, indices): the last axis of `indices` holds positions on the leading axes of `data`, and
/// is replaced by the axes that those leave.
struct GatherSlices {
  static constexpr std::string_view kName = "GatherSlices";

  /// This many leading axes are shared by the operands, and not indexed.
  int64_t batch_axes = 0;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// (data, indices) of one rank: each index replaces its own position on `axis`, and picks an
/// element. On the other axes, `indices` may be the smaller.
struct GatherElements {
  static constexpr std::string_view kName = "GatherElements";

  /// In [0, rank).
  int64_t axis = 0;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// How an update meets the element that is there. Updates apply in row-major order.
enum class Merge : uint8_t { kReplace, kAdd, kMul, kMin, kMax };

/// (data, indices, updates): `data`, with `updates` where GatherSlices would read.
struct ScatterSlices {
  static constexpr std::string_view kName = "ScatterSlices";
  static constexpr bool kUpdatesInPlace = true;

  Merge merge = Merge::kReplace;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// (data, indices, updates): `data`, with `updates` where GatherElements would read.
struct ScatterElements {
  static constexpr std::string_view kName = "ScatterElements";
  static constexpr bool kUpdatesInPlace = true;

  /// In [0, rank).
  int64_t axis = 0;
  Merge merge = Merge::kReplace;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// The positions at which a boolean tensor is true, as int64 [count, rank]. Any other number of
/// them is an InputError.
struct TruePositions {
  static constexpr std::string_view kName = "TruePositions";

  Dim count;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
