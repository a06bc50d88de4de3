#pragma once

#include "ops/compose.h"
#include "ops/nms.h"

// Operations on boxes, each (left, top, right, bottom), composed from the operator set.

namespace proa::core::compose {

/// The results of Nms, without the room that was left over.
struct Detections {
  /// [count, 6]: class, score and box.
  Value rows;
  /// int64 [count, 3]: image, class and the box's index.
  Value sources;
  /// int64 [images]: where each image's rows end.
  Value ends;
};

Detections Suppressed(GraphBuilder& b, const Nms& nms, Values operands);

/// The same boxes around each pixel of a grid, as [rows, columns, boxes * 4]. `xs` and `ys` are the
/// pixels' positions, and `corners` [boxes * 4] are relative to them.
Value BoxGrid(GraphBuilder& b, Value xs, Value ys, Value corners);

/// The two halves of the last axis: of boxes, their first and last corners.
struct Corners {
  Value first;
  Value last;
};

Corners CornersOf(GraphBuilder& b, Value boxes);

/// Moves each corner into the range from 0 to `limit`, whose last axis is (x, y).
Value ClippedBoxes(GraphBuilder& b, Value boxes, Value limit);

}  // namespace proa::core::compose
