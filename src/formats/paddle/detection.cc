#include "formats/paddle/detection.h"

#include <cmath>
#include "formats/paddle/converters.h"
#include "formats/paddle/images.h"
#include "ops/boxes.h"
#include "ops/compose_boxes.h"
#include "ops/compose_pixels.h"

// The end of a detector: decoding its boxes, and suppressing those that overlap.

namespace proa::core::paddle {
namespace {

using namespace compose;

void ConvertYoloBox(Site& op, GraphBuilder& b) {
  const std::vector<int64_t> anchors = op.Ints("anchors");
  const YoloBoxes yolo = {.anchors = {anchors.begin(), anchors.end()},
                          .classes = op.Int("class_num", 1),
                          .min_confidence = op.Float("conf_thresh", 0.01F),
                          .stride = static_cast<float>(op.Int("downsample_ratio", 32)),
                          .reach = op.Float("scale_x_y", 1),
                          .clips = op.Flag("clip_bbox", true),
                          .has_overlaps = op.Flag("iou_aware"),
                          .overlap_weight = op.Float("iou_aware_factor", 0.5F)};
  const Values results = b.ApplyAll(yolo, {Image(op, b, op.Input("X"), "", 2).pixels(),
                                           CastTo(b, op.Input("ImgSize"), DType::kFloat32)});
  op.SetOutput("Boxes", results[0]);
  op.SetOutput("Scores", results[1]);
}

/// The inverse of DecodeBoxes, for each pair of a target and a prior.
Value EncodedBoxes(GraphBuilder& b, Value targets, Value priors, bool inclusive) {
  const Corners target = CornersOf(b, Unsqueeze(b, targets, {1}));
  const Corners prior = CornersOf(b, priors);
  const auto size = [&](const Corners& box) {
    return idioms::Plus(b, Sub(b, box.last, box.first), inclusive ? 1 : 0);
  };
  const Value unit = size(prior);
  const Value shift = Sub(b, idioms::Times(b, Add(b, target.first, target.last), 0.5),
                          Add(b, prior.first, idioms::Times(b, unit, 0.5)));
  const Value growth = Mapped(b, Unary::Fn::kAbs, Div(b, size(target), unit));
  return Concatenate(b, {Div(b, shift, unit), Mapped(b, Unary::Fn::kLog, growth)}, -1);
}

void ConvertBoxCoder(Site& op, GraphBuilder& b) {
  const bool encodes =
      op.Choice("code_type", {"encode_center_size", "decode_center_size"}).starts_with("en");
  const bool inclusive = !op.Flag("box_normalized", true);
  const bool prior_per_row = op.Int("axis", 0) == 1 && !encodes;
  const auto placed = [&](Value x) { return x && prior_per_row ? Unsqueeze(b, x, {1}) : x; };
  const Value priors = placed(op.Input("PriorBox"));
  std::vector<double> shared = op.Floats("variance");
  if (shared.empty()) shared.assign(4, 1);
  Value variances = placed(op.Optional("PriorBoxVar"));
  if (!variances) variances = Vector(b, {shared.begin(), shared.end()});
  const Value targets = op.Input("TargetBox");
  op.SetOutput("OutputBox", encodes
                                ? Div(b, EncodedBoxes(b, targets, priors, inclusive), variances)
                                : b.Apply(DecodeBoxes{inclusive}, {targets, priors, variances}));
  op.SetLod("OutputBox", op.OptionalLod(prior_per_row ? "PriorBox" : "TargetBox"));
}

/// Decodes a box for each class, and picks that of the best class but the background.
void ConvertBoxDecoderAndAssign(Site& op, GraphBuilder& b) {
  const Value priors = Unsqueeze(b, op.Input("PriorBox"), {1});
  const Value scores = op.Input("BoxScore");
  const Value deltas = Unflatten(b, op.Input("TargetBox"), 1, {scores.dim(1), 4});
  const Value variances = Sliced(b, Flatten(b, op.Input("PriorBoxVar"), 0, -1), 0, 0, 4);
  const DecodeBoxes decode = {.inclusive = true, .max_exponent = op.Float("box_clip", 4.135F)};
  const Value boxes = b.Apply(decode, {deltas, priors, variances});
  // The prior takes the background's place, and wins only if no score is above -1.
  const auto with_first = [&](Value first, Value all) {
    return Concatenate(b, {first, Sliced(b, all, 1, 1, kMaxAxisSize)}, 1);
  };
  const Value best =
      ArgMax(b, with_first(Fill(b, {scores.dim(0), 1}, -1), scores), 1, /*keep_axis=*/true);
  op.SetOutput("DecodeBox", Flatten(b, boxes, 1, 2));
  op.SetOutput("OutputAssignBox", TakeSlices(b, with_first(priors, boxes), best, /*batch_axes=*/1));
  for (const char* slot : {"DecodeBox", "OutputAssignBox"})
    op.SetLod(slot, op.OptionalLod("PriorBox"));
}

/// The (x, y) of each picture's last pixel before it was scaled.
Value OriginalLimits(GraphBuilder& b, Value info) {
  const Value extents = Div(b, PictureExtents(b, info), PictureScales(b, info));
  return idioms::Plus(b, Mapped(b, Unary::Fn::kRoundAway, extents), -1);
}

void ConvertBoxClip(Site& op, GraphBuilder& b) {
  const Value boxes = op.Input("Input");
  const Value limits = OriginalLimits(b, op.Input("ImInfo"));
  const Value images = ImageOfEach(b, boxes, op.Lod("Input").back());
  const Value limit =
      Unsqueeze(b, Take(b, limits, images, 0), idioms::AxisRange(1, boxes.rank() - 1));
  op.SetOutput("Output", ClippedBoxes(b, boxes, limit));
}

/// EAST's maps hold, in turn, x and y distances from pixels that lie 4 apart.
void ConvertPolygonBoxTransform(Site& op, GraphBuilder& b) {
  const Image image(op, b, op.Input("Input"), "", 2);
  const auto positions = [&](int64_t axis) {
    return idioms::Times(b, Arange(b, image.size(axis), DType::kFloat32), 4);
  };
  const Value pixels = BoxGrid(b, positions(1), positions(0), Fill(b, {image.pixels().dim(3)}, 0));
  op.SetOutput("Output", image.Restored(Sub(b, pixels, image.pixels())));
}

/// A negative one stands for none.
int64_t ReadLimit(Site& op, std::string_view name) {
  const int64_t limit = op.Int(name);
  return limit < 0 ? Nms::kUnlimited : limit;
}

Overlap ReadOverlap(Site& op) { return {.inclusive = !op.Flag("normalized", true)}; }

/// Sets Out and Index. An index is the sum of the three numbers in `sources`, each times a stride.
void SetDetections(Site& op, GraphBuilder& b, const Detections& found, Dims strides) {
  const Value terms = Mul(b, found.sources, b.FromSizes(std::move(strides)));
  op.SetOutput(found.rows);
  op.SetOutput("Index", CastTo(b, Reduced(b, terms, Reduce::Fn::kSum, {1}, /*keep_axes=*/true),
                               DType::kInt32));
}

Detections SuppressEachClass(Site& op, GraphBuilder& b) {
  const Value boxes = op.Input("BBoxes");
  const Value scores = op.Input("Scores");
  const Value counts = op.Optional("RoisNum");
  const bool is_ragged = scores.rank() == 2;
  const Nms nms = {.overlap = ReadOverlap(op),
                   .suppresses_empty = true,
                   .tightening = op.Float("nms_eta", 1),
                   .skipped_class = op.Int("background_label", 0),
                   .candidates_per_class = ReadLimit(op, "nms_top_k"),
                   .kept_per_image = ReadLimit(op, "keep_top_k"),
                   .order = is_ragged ? Nms::Order::kClassThenIndex : Nms::Order::kClassThenScore};
  return Suppressed(b, nms,
                    {boxes, scores, b.Scalar(op.Float("score_threshold")),
                     b.Scalar(op.Float("nms_threshold", 0.3F)),
                     is_ragged ? ImageEnds(op, b, counts, "BBoxes") : Value()});
}

/// If it finds nothing, this first version gives one sequence of one row of one element, -1.
void ConvertMulticlassNms(Site& op, GraphBuilder& b) {
  const Detections found = SuppressEachClass(op, b);
  const Dim is_empty = 1 - Min(found.rows.dim(0), 1);
  const Value rows = Concatenate(b, {found.rows, Fill(b, {is_empty, 6}, -1)}, 0);
  op.SetOutput(b.Apply(Slice{{{0, rows.dim(0)}, {0, 6 - is_empty * 5}}}, {rows}));
  const Value ends = Sliced(b, found.ends, 0, 0, IfPositive(is_empty, 1, found.ends.dim(0)));
  op.SetLod("Out", {Add(b, ends, b.FromSizes({is_empty}))});
}

void ConvertMulticlassNmsWithIndex(Site& op, GraphBuilder& b) {
  const Detections found = SuppressEachClass(op, b);
  const Dims& shape = op.Input("Scores").shape();
  SetDetections(op, b, found, shape.size() == 2 ? Dims{0, 1, shape[1]} : Dims{shape[2], 0, 1});
  SetImageEnds(op, b, found.ends, "NmsRoisNum", {"Out", "Index"});
}

void ConvertMatrixNms(Site& op, GraphBuilder& b) {
  const DecayScores decay = {.overlap = ReadOverlap(op),
                             .min_score = op.Float("score_threshold"),
                             .skipped_class = op.Int("background_label", 0),
                             .candidates_per_class = ReadLimit(op, "nms_top_k"),
                             .gaussian = op.Flag("use_gaussian"),
                             .sharpness = op.Float("gaussian_sigma", 2)};
  const Value boxes = op.Input("BBoxes");
  const Value scores = b.Apply(decay, {boxes, op.Input("Scores")});
  const Nms best = {.kept_per_image = ReadLimit(op, "keep_top_k"), .order = Nms::Order::kScore};
  const Detections found = Suppressed(
      b, best, {boxes, scores, b.Scalar(op.Float("post_threshold", 0)), b.Scalar(INFINITY)});
  SetDetections(op, b, found, {scores.dim(2), 0, 1});
  SetImageEnds(op, b, found.ends, "RoisNum", {"Out", "Index"});
}

/// Takes the best pairs of an anchor and a class from each level of a pyramid, and suppresses them
/// together. Classes count from 1.
void ConvertRetinaNetOutput(Site& op, GraphBuilder& b) {
  const Values deltas = op.Inputs("BBoxes");
  const Values anchors = op.Inputs("Anchors");
  Values scores = op.Inputs("Scores");
  Require(deltas.size() == scores.size() && anchors.size() == scores.size(),
          "BBoxes, Anchors and Scores differ in their number of levels");
  const float min_score = op.Float("score_threshold");
  Values boxes;
  for (size_t level = 0; level < scores.size(); ++level) {
    const Dim classes = scores[level].dim(2);
    const Value pairs = Flatten(b, scores[level], 1, 2);
    const Ranked best = Top(b, pairs, Min(pairs.dim(1), ReadLimit(op, "nms_top_k")), 1);
    const Value anchor = Div(b, best.indices, b.FromSizes({classes}));
    const Value label = Sub(b, best.indices, Mul(b, anchor, b.FromSizes({classes})));
    boxes.push_back(
        b.Apply(DecodeBoxes{.inclusive = true},
                {TakeSlices(b, deltas[level], Unsqueeze(b, anchor, {2}), /*batch_axes=*/1),
                 Take(b, anchors[level], anchor, 0), Fill(b, {4}, 1)}));
    const Value score = Unsqueeze(b, best.values, {1});
    const Value passes =
        Compared(b, Compare::Fn::kGreater, score, level + 1 < scores.size() ? min_score : 0);
    scores[level] =
        Select(b, And(b, passes, OneHot(b, label, classes, 1)), score, b.Scalar(-INFINITY));
  }
  const Value info = op.Input("ImInfo");
  const Value unscaled =
      Div(b, Concatenate(b, boxes, 1), Unsqueeze(b, PictureScales(b, info), {1}));
  const Nms nms = {.overlap = {.inclusive = true},
                   .suppresses_empty = true,
                   .tightening = op.Float("nms_eta", 1),
                   .kept_per_image = ReadLimit(op, "keep_top_k"),
                   .order = Nms::Order::kScore};
  const Detections found = Suppressed(
      b, nms,
      {ClippedBoxes(b, unscaled, Unsqueeze(b, OriginalLimits(b, info), {1})),
       Concatenate(b, scores, 2), b.Scalar(-INFINITY), b.Scalar(op.Float("nms_threshold"))});
  op.SetOutput(Add(b, found.rows, Vector(b, {1, 0, 0, 0, 0, 0})));
  op.SetLod("Out", {found.ends});
}

/// The boxes are in order, the best first.
void ConvertNms(Site& op, GraphBuilder& b) {
  const Value boxes = op.Input("Boxes");
  const Detections found = Suppressed(b, {},
                                      {Unsqueeze(b, boxes, {0}), Fill(b, {1, 1, boxes.dim(0)}, 1),
                                       b.Scalar(0), b.Scalar(op.Float("iou_threshold", 1))});
  op.SetOutput("KeepBoxesIdxs", Squeeze(b, Sliced(b, found.sources, 1, 2, 3), {1}));
}

}  // namespace

Value ImageEnds(Site& op, GraphBuilder& b, Value counts, std::string_view slot, size_t index) {
  if (!counts) return op.Lod(slot, index).back();
  return Cumulated(b, CastTo(b, Flatten(b, counts, 0, -1), DType::kInt64), Reduce::Fn::kSum, 0);
}

Value ImageOfEach(GraphBuilder& b, Value boxes, Value ends) {
  const Value rows = Unsqueeze(b, Arange(b, boxes.dim(0)), {1});
  const Value is_past = Compared(b, Compare::Fn::kGreaterOrEqual, rows, ends);
  return Reduced(b, CastTo(b, is_past, DType::kInt64), Reduce::Fn::kSum, {1}, /*keep_axes=*/false);
}

void SetImageEnds(Site& op, GraphBuilder& b, Value ends, std::string_view counts,
                  std::initializer_list<std::string_view> lists) {
  if (op.IsWanted(counts)) {
    const Value starts = Sliced(b, Padded(b, ends, Pad::Mode::kConstant, {1}, {0}), 0, 0, -1);
    return op.SetOutput(counts, CastTo(b, Sub(b, ends, starts), DType::kInt32));
  }
  for (const std::string_view list : lists) op.SetLod(list, {ends});
}

Value PictureExtents(GraphBuilder& b, Value info) {
  Require(info.rank() == 2, "the pictures' sizes must be a matrix, got {}", info.type());
  return b.Apply(Slice{{{0, info.dim(0)}, {1, 2, -1}}}, {info});
}

Value PictureScales(GraphBuilder& b, Value info) { return Sliced(b, info, 1, 2, 3); }

Family DetectionConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"box_clip", ConvertBoxClip},
      {"box_coder", ConvertBoxCoder},
      {"box_decoder_and_assign", ConvertBoxDecoderAndAssign},
      {"matrix_nms", ConvertMatrixNms},
      {"multiclass_nms", ConvertMulticlassNms},
      {"multiclass_nms2", ConvertMulticlassNmsWithIndex},
      {"multiclass_nms3", ConvertMulticlassNmsWithIndex},
      {"nms", ConvertNms},
      {"polygon_box_transform", ConvertPolygonBoxTransform},
      {"retinanet_detection_output", ConvertRetinaNetOutput},
      {"yolo_box", ConvertYoloBox},
  };
  return kTable;
}

Signatures DetectionSignatures() {
  static constexpr PirSignature kTable[] = {
      {"box_coder", "box_coder", "PriorBox PriorBoxVar TargetBox", "", "OutputBox"},
      {"matrix_nms", "matrix_nms", "BBoxes Scores", "", "Out Index RoisNum"},
      {"multiclass_nms3", "multiclass_nms3", "BBoxes Scores RoisNum", "", "Out Index NmsRoisNum"},
      {"nms", "nms", "Boxes", "threshold iou_threshold", "KeepBoxesIdxs"},
      {"yolo_box", "yolo_box", "X ImgSize", "", "Boxes Scores"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
