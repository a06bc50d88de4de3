#pragma once

#include "graph/op.h"

// Operators that only move elements, of any dtype. Their references are what runs.

namespace proa::core {

/// The same elements in another shape. It costs nothing at run time.
struct Reshape {
  static constexpr std::string_view kName = "Reshape";

  Dims shape;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

using Permutation = std::vector<int64_t>;

Permutation Inverse(const Permutation& perm);

/// Item i of the result is item perm[i] of `items`.
template <class T>
std::vector<T> Permuted(const std::vector<T>& items, const Permutation& perm) {
  std::vector<T> result;
  result.reserve(perm.size());
  for (const int64_t axis : perm) result.push_back(items[axis]);
  return result;
}

/// Output axis i is input axis perm[i].
struct Transpose {
  static constexpr std::string_view kName = "Transpose";

  Permutation perm;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  void Visit(Fields& field);
};

/// On each axis, `count` elements that lie `step` apart from `start` on. They must all exist.
struct Slice {
  static constexpr std::string_view kName = "Slice";

  struct Axis {
    Dim start;
    Dim count;
    int64_t step = 1;

    void Visit(Fields& field);
  };

  std::vector<Axis> axes;

  /// The first element that a call reads, and the strides from there. Throws InputError.
  std::pair<const std::byte*, PerAxis> Source(const Call& call) const;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  Dims Parameters() const;
  void Visit(Fields& field);
};

struct Concat {
  static constexpr std::string_view kName = "Concat";

  /// In [0, rank).
  int64_t axis = 0;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// Broadcasts its operand with `shape`.
struct Expand {
  static constexpr std::string_view kName = "Expand";

  Dims shape;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// (data, indices): replaces `axis` by the axes of the int32 or int64 indices. One out of range is
/// an InputError.
struct Gather {
  static constexpr std::string_view kName = "Gather";

  /// In [0, rank).
  int64_t axis = 0;
  /// Whether negative indices count from the end, instead of being out of range.
  bool wraps = true;

  /// Where an index points on an axis of that size. Throws InputError.
  int64_t PositionOf(int64_t index, int64_t size) const {
    Require<InputError>((wraps ? -size : 0) <= index && index < size,
                        "index {} is out of range for an axis of size {}", index, size);
    return index < 0 ? index + size : index;
  }

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
