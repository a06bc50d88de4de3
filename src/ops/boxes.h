#pragma once

#include <limits>

#include "graph/op.h"

// Turns a detector's predictions into boxes, each (left, top, right, bottom).

namespace proa::core {

/// (deltas, priors, variances): moves each prior's centre by its first two deltas, in units of its
/// size, and scales it by the exponentials of the other two. The variances multiply the deltas.
///
/// The deltas and the result are [rows, columns, 4], and the other two stretch to that.
struct DecodeBoxes {
  static constexpr std::string_view kName = "DecodeBoxes";

  /// Whether the right and bottom edges name a box's last pixels, so that it is 1 larger.
  bool inclusive = false;
  float max_exponent = std::numeric_limits<float>::infinity();

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// Decodes a YOLOv3 head, given the (height, width) of each picture as floats [batch, 2].
///
/// A pixel of the head [batch, rows, columns, channels] holds, for each anchor, four numbers for
/// the box, a confidence and the class scores. The results are boxes [batch, count, 4] and scores
/// [batch, count, classes], ordered by anchor, row and column.
struct YoloBoxes {
  static constexpr std::string_view kName = "YoloBoxes";

  /// The width and height of each.
  std::vector<float> anchors;
  int64_t classes = 1;
  /// Below this confidence, a box and its scores are 0.
  float min_confidence = 0;
  /// The distance between the head's pixels, in the network's input.
  float stride = 32;
  /// How many cells wide the range of a box's centre is.
  float reach = 1;
  bool clips = false;
  /// Whether a predicted overlap for each anchor comes before the other channels, and its weight in
  /// the confidence.
  bool has_overlaps = false;
  float overlap_weight = 0.5F;

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
