#pragma once

#include "graph/op.h"

// Non-maximum suppression. A box is (left, top, right, bottom).

namespace proa::core {

/// How the overlap of two boxes is measured: their intersection over their union.
struct Overlap {
  /// Whether the right and bottom edges name a box's last pixels, so that it is 1 larger.
  bool inclusive = false;

  /// NaN for boxes that touch and have no area.
  float operator()(const float* a, const float* b) const;
  void Visit(Fields& field);
};

/// Goes through each image's boxes from the highest score down, and keeps those that overlap no
/// kept box of their class by too much. Ties go to the lower class, and then to the earlier box.
///
/// The results have room for the most boxes that can be kept, and end in zeros:
///   detections [room, 6]          class, score and box
///   sources    [room, 3], int64   image, class and the box's index
///   ends       [images], int64    where each image's detections end
struct Nms {
  static constexpr std::string_view kName = "Nms";
  static constexpr int64_t kUnlimited = kMaxAxisSize;

  enum Operand : uint8_t {
    kBoxes,       ///< [images, boxes, 4], or with kEnds [rows, classes, 4]
    kScores,      ///< [images, classes, boxes], or with kEnds [rows, classes]
    kMinScore,    ///< A number that a box's score must exceed.
    kMaxOverlap,  ///< A number.
    kEnds,        ///< Optional, int64 [images]: where each image's rows end.
  };

  /// Of an image's detections.
  enum class Order : uint8_t { kClassThenScore, kClassThenIndex, kScore };

  Overlap overlap = {};
  /// Whether a box without area suppresses another that it touches.
  bool suppresses_empty = false;
  /// While a class's limit on overlap is above 0.5, each box that it keeps multiplies it by this.
  float tightening = 1;
  int64_t skipped_class = -1;
  int64_t candidates_per_class = kUnlimited;
  Dim kept_per_class = kUnlimited;
  int64_t kept_per_image = kUnlimited;
  Order order = Order::kClassThenScore;

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  Dims Parameters() const { return {kept_per_class}; }
  void Visit(Fields& field);
};

/// Matrix NMS: lowers each score by how much its box overlaps better ones of its class.
///
/// The operands are boxes [images, boxes, 4] and scores [images, classes, boxes]. The result is the
/// new scores, with minus infinity for the boxes that were no candidates.
struct DecayScores {
  static constexpr std::string_view kName = "DecayScores";

  Overlap overlap = {};
  float min_score = 0;
  int64_t skipped_class = -1;
  int64_t candidates_per_class = Nms::kUnlimited;
  /// Whether an overlap x counts as exp(-sharpness * x * x), instead of as 1 - x.
  bool gaussian = false;
  float sharpness = 2;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
