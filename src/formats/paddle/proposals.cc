#include <cmath>

#include "formats/paddle/converters.h"
#include "formats/paddle/detection.h"
#include "formats/paddle/images.h"
#include "ops/boxes.h"
#include "ops/compose_boxes.h"
#include "ops/compose_pixels.h"
#include "ops/sampling.h"

// The middle of a two-stage detector: proposing regions, sorting them into the levels of a feature
// pyramid, and pooling their features.

namespace proa::core::paddle {
namespace {

using namespace compose;
using enum Compare::Fn;

/// Boxes [images, count, 4] and their scores [images, count].
struct Candidates {
  Value boxes;
  Value scores;
};

Candidates BestCandidates(Site& op, GraphBuilder& b, bool inclusive) {
  const Value all = Flatten(b, Image(op, b, op.Input("Scores"), "", 2).pixels(), 1, 3);
  const Value deltas = Reshaped(b, Image(op, b, op.Input("BboxDeltas"), "", 2).pixels(),
                                {all.dim(0), all.dim(1), 4});
  const int64_t limit = op.Int("pre_nms_topN");
  const Ranked best = Top(b, all, limit > 0 ? Min(all.dim(1), limit) : all.dim(1), 1);
  const auto of_anchors = [&](std::string_view slot) {
    return Take(b, Reshaped(b, op.Input(slot), {all.dim(1), 4}), best.indices, 0);
  };
  const DecodeBoxes decode = {inclusive, /*max_exponent=*/std::log(1000.0F / 16)};
  return {b.Apply(decode, {TakeSlices(b, deltas, Unsqueeze(b, best.indices, {2}), /*batch_axes=*/1),
                           of_anchors("Anchors"), of_anchors("Variances")}),
          best.values};
}

/// Whether each box is large enough, once any `scale` of its picture is undone.
Value AreLargeEnough(Site& op, GraphBuilder& b, Value boxes, bool inclusive, Value scale) {
  const Corners corners = CornersOf(b, boxes);
  const Value size = Sub(b, corners.last, corners.first);
  const Value pixels = idioms::Plus(b, scale ? Div(b, size, scale) : size, inclusive ? 1 : 0);
  const float least = std::max(op.Float("min_size"), 1.0F);
  return All(b, Compared(b, kGreaterOrEqual, pixels, least), {2}, /*keep_axes=*/false);
}

/// Takes those that are not `valid` out of the running. An image that has none left gets a box of
/// zeros, with a score of 0.
Candidates OnlyValid(GraphBuilder& b, const Candidates& all, Value valid) {
  const Value never = b.Scalar(-INFINITY);
  const Value stand_in = Select(b, Any(b, valid, {1}, /*keep_axes=*/true), never, b.Scalar(0));
  return {Padded(b, all.boxes, Pad::Mode::kConstant, {0, 0, 0}, {0, 1, 0}),
          Concatenate(b, {Select(b, valid, all.scores, never), stand_in}, 1)};
}

void Propose(Site& op, GraphBuilder& b, Value info, bool inclusive, Value scale) {
  Candidates candidates = BestCandidates(op, b, inclusive);
  const Value limit = idioms::Plus(b, PictureExtents(b, info), inclusive ? -1 : 0);
  candidates.boxes = ClippedBoxes(b, candidates.boxes, Unsqueeze(b, limit, {1}));
  candidates = OnlyValid(b, candidates, AreLargeEnough(op, b, candidates.boxes, inclusive, scale));

  const float max_overlap = op.Float("nms_thresh");
  const int64_t kept = op.Int("post_nms_topN");
  const Nms nms = {.overlap = {inclusive},
                   .tightening = op.Float("eta", 1),
                   .kept_per_image = kept > 0 && max_overlap > 0 ? kept : Nms::kUnlimited};
  const Detections found =
      Suppressed(b, nms,
                 {candidates.boxes, Unsqueeze(b, candidates.scores, {1}), b.Scalar(-INFINITY),
                  b.Scalar(max_overlap > 0 ? max_overlap : INFINITY)});
  const Values columns = Split(b, found.rows, 1, {1, 1, 4});
  op.SetOutput("RpnRois", columns[2]);
  op.SetOutput("RpnRoiProbs", columns[1]);
  SetImageEnds(op, b, found.ends, "RpnRoisNum", {"RpnRois", "RpnRoiProbs"});
}

void ConvertGenerateProposals(Site& op, GraphBuilder& b) {
  const Value info = op.Input("ImInfo");
  Propose(op, b, info, /*inclusive=*/true, Unsqueeze(b, PictureScales(b, info), {1}));
}

void ConvertGenerateProposalsV2(Site& op, GraphBuilder& b) {
  Propose(op, b, op.Input("ImShape"), op.Flag("pixel_offset", true), /*scale=*/{});
}

/// How often each of the int64 `indices` occurs, for all in [0, count).
Value Histogram(GraphBuilder& b, Value indices, const Dim& count) {
  return PutAlongAxis(b, Fill(b, {count}, 0, DType::kInt64), indices,
                      Fill(b, indices.shape(), 1, DType::kInt64), 0, Merge::kAdd);
}

/// The level of each box, counted from the lowest: one more for each doubling of its side.
Value LevelsOf(Site& op, GraphBuilder& b, Value boxes, int64_t levels) {
  const Corners corners = CornersOf(b, boxes);
  const Value size = Sub(b, corners.last, corners.first);
  const Value is_upright = All(b, Compared(b, kGreaterOrEqual, size, 0), {1}, /*keep_axes=*/true);
  const Value area = Reduced(b, idioms::Plus(b, size, op.Flag("pixel_offset", true) ? 1 : 0),
                             Reduce::Fn::kProduct, {1}, /*keep_axes=*/true);
  const Value side = Mapped(b, Unary::Fn::kSqrt, Select(b, is_upright, area, b.Scalar(0)));
  const Value ratio = Div(b, side, b.Scalar(static_cast<double>(op.Int("refer_scale"))));
  const double lowest =
      static_cast<double>(op.Int("min_level")) - static_cast<double>(op.Int("refer_level"));
  std::vector<float> thresholds;
  for (int64_t level = 1; level < levels; ++level) {
    thresholds.push_back(static_cast<float>(std::exp2(lowest + static_cast<double>(level))));
  }
  const Value reached =
      Compared(b, kGreaterOrEqual, idioms::Plus(b, ratio, 1e-6), Vector(b, thresholds));
  return Reduced(b, CastTo(b, reached, DType::kInt64), Reduce::Fn::kSum, {1}, /*keep_axes=*/false);
}

void ConvertDistributeProposals(Site& op, GraphBuilder& b) {
  const Value boxes = op.Input("FpnRois");
  const auto levels = static_cast<int64_t>(op.OutputCount("MultiFpnRois"));
  Require(CheckedAdd(op.Int("min_level"), levels - 1) == op.Int("max_level"),
          "min_level and max_level do not match the {} outputs", levels);
  const Value given_counts = op.Optional("RoisNum");
  const Value ends = ImageEnds(op, b, given_counts, "FpnRois");
  const Dim& images = ends.dim(0);
  const Value level = LevelsOf(op, b, boxes, levels);
  const Value bin = Add(b, Mul(b, level, b.FromSizes({images})), ImageOfEach(b, boxes, ends));
  const Values counts = Split(b, CastTo(b, Histogram(b, bin, images * levels), DType::kInt32), 0,
                              Dims(levels, images));
  Dims totals = b.ToSizes(Histogram(b, level, levels));
  for (Dim& total : totals) total = b.sizes().RequireAtLeast(total, 0, "the boxes of a level");

  const Value order = Sorted(b, level, 0).indices;
  const Value places = Unsqueeze(b, Sorted(b, order, 0).indices, {1});
  op.SetOutputs("MultiFpnRois", Split(b, Take(b, boxes, order, 0), 0, totals));
  if (op.IsWanted("MultiLevelRoIsNum")) op.SetOutputs("MultiLevelRoIsNum", counts);
  op.SetOutput("RestoreIndex", CastTo(b, places, DType::kInt32));
  for (int64_t i = 0; !given_counts && i < levels; ++i) {
    op.SetLod("MultiFpnRois", i, {ImageEnds(op, b, counts[i], "")});
  }
}

/// Keeps the best boxes of all levels and of the whole batch, by image and then by score.
void ConvertCollectProposals(Site& op, GraphBuilder& b) {
  const Values boxes = op.Inputs("MultiLevelRois");
  const Values counts = op.Inputs("MultiLevelRoIsNum");
  Require(counts.empty() || counts.size() == boxes.size(), "there are {} counts for {} levels",
          counts.size(), boxes.size());
  Values owners;
  Dim images;
  for (size_t i = 0; i < boxes.size(); ++i) {
    const Value ends =
        ImageEnds(op, b, counts.empty() ? Value() : counts[i], "MultiLevelScores", i);
    images = ends.dim(0);
    owners.push_back(ImageOfEach(b, boxes[i], ends));
  }
  const Value scores = Flatten(b, Concatenate(b, op.Inputs("MultiLevelScores"), 0), 0, -1);
  const Value best = Top(b, scores, Min(scores.dim(0), op.Int("post_nms_topN")), 0).indices;
  const Ranked by_image = Sorted(b, Take(b, Concatenate(b, owners, 0), best, 0), 0);
  const Value ends = Cumulated(b, Histogram(b, by_image.values, images), Reduce::Fn::kSum, 0);
  op.SetOutput("FpnRois", Take(b, Concatenate(b, boxes, 0), Take(b, best, by_image.indices, 0), 0));
  SetImageEnds(op, b, ends, "RoisNum", {"FpnRois"});
}

std::array<int64_t, 2> ReadBins(Site& op) {
  return {op.Int("pooled_height", 1), op.Int("pooled_width", 1)};
}

Value PoolRegions(Site& op, GraphBuilder& b, Op pool) {
  const Image image(op, b, op.Input("X"), "", 2);
  const Value boxes = op.Input("ROIs");
  const Value ends = ImageEnds(op, b, op.Optional("RoisNum"), "ROIs");
  b.sizes().RequireEqual(ends.dim(0), image.pixels().dim(0),
                         "the number of images that have regions");
  const Value y = image.Restored(
      b.Apply(std::move(pool), {image.pixels(), boxes, ImageOfEach(b, boxes, ends)}));
  op.SetOutput(y);
  return y;
}

void ConvertRoiAlign(Site& op, GraphBuilder& b) {
  PoolRegions(op, b,
              RoiAlign{.size = ReadBins(op),
                       .scale = op.Float("spatial_scale", 1),
                       .samples = std::max<int64_t>(op.Int("sampling_ratio", 0), 0),
                       .half_pixel = op.Flag("aligned")});
}

void ConvertRoiPool(Site& op, GraphBuilder& b) {
  PoolRegions(op, b, RoiPool{ReadBins(op), op.Float("spatial_scale", 1)});
}

void ConvertPositionSensitiveRoiPool(Site& op, GraphBuilder& b) {
  const Value y = PoolRegions(
      op, b, RoiPool{ReadBins(op), op.Float("spatial_scale", 1), /*position_sensitive=*/true});
  b.sizes().RequireEqual(y.dim(1), op.Int("output_channels", 1), "the number of output channels");
}

}  // namespace

Family ProposalConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"collect_fpn_proposals", ConvertCollectProposals},
      {"distribute_fpn_proposals", ConvertDistributeProposals},
      {"generate_proposals", ConvertGenerateProposals},
      {"generate_proposals_v2", ConvertGenerateProposalsV2},
      {"psroi_pool", ConvertPositionSensitiveRoiPool},
      {"roi_align", ConvertRoiAlign},
      {"roi_pool", ConvertRoiPool},
  };
  return kTable;
}

Signatures ProposalSignatures() {
  static constexpr PirSignature kTable[] = {
      {"collect_fpn_proposals", "collect_fpn_proposals",
       "MultiLevelRois MultiLevelScores MultiLevelRoIsNum", "post_nms_topn post_nms_topN",
       "FpnRois RoisNum"},
      {"distribute_fpn_proposals", "distribute_fpn_proposals", "FpnRois RoisNum", "",
       "MultiFpnRois MultiLevelRoIsNum RestoreIndex"},
      {"generate_proposals", "generate_proposals_v2", "Scores BboxDeltas ImShape Anchors Variances",
       "pre_nms_top_n pre_nms_topN post_nms_top_n post_nms_topN", "RpnRois RpnRoiProbs RpnRoisNum"},
      {"psroi_pool", "psroi_pool", "X ROIs RoisNum"},
      {"roi_align", "roi_align", "X ROIs RoisNum"},
      {"roi_pool", "roi_pool", "X ROIs RoisNum"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
