#pragma once

#include "graph/op.h"

namespace proa::core {

/// Throws ModelError unless `axis` is in [0, rank).
inline void RequireAxis(Value x, int64_t axis) {
  Require(axis >= 0 && axis < x.rank(), "{} has no axis {}", x.type(), axis);
}

/// The lines that run along one axis of a row-major tensor, numbered in row-major order.
struct Lines {
  Lines(ShapeSpan shape, int64_t axis)
      : length(shape[axis]),
        step(Product(shape.subspan(axis + 1))),
        count(Product(shape.first(axis)) * step) {}

  /// The offset of a line's first element.
  int64_t Start(int64_t line) const {
    return step == 1 ? line * length : line / step * length * step + line % step;
  }

  int64_t length;
  /// From one element of a line to the next.
  int64_t step;
  int64_t count;
};

}  // namespace proa::core
