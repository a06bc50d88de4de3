#include <cmath>
#include "formats/onnx/converters.h"
#include "ops/compose_boxes.h"
#include "ops/sampling.h"

namespace proa::core::onnx {
namespace {

using namespace compose;

/// With the lesser corner first. The two axes are alike to suppression, so their order is kept.
Value ReadBoxes(Site& op, GraphBuilder& b) {
  const auto [first, second] = CornersOf(b, op.Input(0));
  if (op.Flag("center_point_box")) {
    const Value half = idioms::Times(b, second, 0.5);
    return Concatenate(b, {Sub(b, first, half), Add(b, first, half)}, -1);
  }
  return Concatenate(b,
                     {b.Apply(Binary{Binary::Fn::kMin}, {first, second}),
                      b.Apply(Binary{Binary::Fn::kMax}, {first, second})},
                     -1);
}

void ConvertNonMaxSuppression(Site& op, GraphBuilder& b) {
  enum Input { kScores = 1, kMaxPerClass, kMaxOverlap, kMinScore };
  const auto number = [&](size_t index, double fallback) {
    const Value given = op.Optional(index);
    return given ? Reshaped(b, given, {}) : b.Scalar(fallback);
  };
  const Dim limit =
      op.Optional(kMaxPerClass) ? b.ToSizes(Reshaped(b, op.Input(kMaxPerClass), {}))[0] : 0;
  const Nms nms = {.kept_per_class = Min(Max(limit, 0), Nms::kUnlimited)};
  const Values operands = {ReadBoxes(op, b), op.Input(kScores), number(kMinScore, -INFINITY),
                           number(kMaxOverlap, 0)};
  op.SetOutput(Suppressed(b, nms, operands).sources);
}

void PoolRegions(Site& op, GraphBuilder& b, Op pool, Value boxes, Value items) {
  const Value x = ToChannelsLast(b, op.Input(0));
  op.SetOutput(
      ToChannelsFirst(b, b.Apply(std::move(pool), {x, boxes, CastTo(b, items, DType::kInt64)})));
}

void ConvertRoiAlign(Site& op, GraphBuilder& b) {
  const std::string_view mapping =
      op.Choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"});
  const RoiAlign align = {.size = {op.Int("output_height", 1), op.Int("output_width", 1)},
                          .scale = op.Float("spatial_scale", 1),
                          .samples = op.Int("sampling_ratio", 0),
                          .half_pixel = op.opset() >= 16 && mapping == "half_pixel",
                          .largest_term = op.Choice("mode", {"avg", "max"}) == "max"};
  PoolRegions(op, b, align, op.Input(1), op.Input(2));
}

void ConvertMaxRoiPool(Site& op, GraphBuilder& b) {
  const std::vector<int64_t> size = op.Ints("pooled_shape", 2, 0);
  const Values columns = Split(b, op.Input(1), 1, {1, 4});
  PoolRegions(op, b, RoiPool{{size[0], size[1]}, op.Float("spatial_scale", 1)}, columns[1],
              Squeeze(b, columns[0], {1}));
}

}  // namespace

Family DetectionConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"MaxRoiPool", ConvertMaxRoiPool},
      {"NonMaxSuppression", ConvertNonMaxSuppression},
      {"RoiAlign", ConvertRoiAlign},
  };
  return kTable;
}

}  // namespace proa::core::onnx
