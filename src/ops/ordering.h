#pragma once

#include "graph/op.h"

// Operators that rank elements of any dtype. A NaN ranks above all numbers, equal elements keep
// their order, and positions are int64.

namespace proa::core {

/// The position of the largest or smallest element along an axis, which gets size 1.
struct ArgExtreme {
  static constexpr std::string_view kName = "ArgExtreme";

  /// In [0, rank).
  int64_t axis = 0;
  bool largest = true;
  /// Whether the last of equal elements wins, instead of the first.
  bool last = false;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// The `count` largest or smallest elements along an axis, in order, and their positions. With the
/// axis's own size, it sorts.
struct TopK {
  static constexpr std::string_view kName = "TopK";

  /// In [0, rank).
  int64_t axis = 0;
  Dim count = 1;
  bool largest = true;

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// The positions of a matrix's rows, in the order of a dictionary.
struct RowOrder {
  static constexpr std::string_view kName = "RowOrder";

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
};

}  // namespace proa::core
