#include "ops/boxes.h"

#include <algorithm>
#include <cmath>

namespace proa::core {
namespace {

float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

void DecodeBoxes::Visit(Fields& field) {
  field("inclusive", inclusive);
  field("max_exponent", max_exponent);
}

TensorType DecodeBoxes::Infer(const Operands& in) const {
  const Value deltas = in.Float(0, 3);
  for (const Value operand : {deltas, in.Float(1), in.Float(2)}) {
    in.sizes().RequireEqual(operand.dim(-1), 4, "the number of a box's coordinates");
    in.sizes().RequireBroadcastsTo(operand.shape(), deltas.shape());
  }
  return {DType::kFloat32, {deltas.dim(0), deltas.dim(1), 4}};
}

void DecodeBoxes::Reference(const Call& call) const {
  const View y = call.outputs[0];
  const PerAxis prior_strides = BroadcastStrides(call.inputs[1].shape, 3);
  const PerAxis variance_strides = BroadcastStrides(call.inputs[2].shape, 3);
  const float extra = inclusive ? 1 : 0;
  call.workers.ForRanges(y.rows(), 40 * y.rows(), 0, [&](Range boxes, float*) {
    int64_t row = boxes.begin / y.shape[1];
    int64_t column = boxes.begin % y.shape[1];
    for (int64_t i = boxes.begin; i < boxes.end; ++i) {
      const float* delta = call.inputs[0].as() + 4 * i;
      const float* prior = call.inputs[1].as() + row * prior_strides[0] + column * prior_strides[1];
      const float* variance =
          call.inputs[2].as() + row * variance_strides[0] + column * variance_strides[1];
      for (int axis = 0; axis < 2; ++axis) {
        const float unit = prior[axis + 2] - prior[axis] + extra;
        const float centre = variance[axis] * delta[axis] * unit + (prior[axis] + unit / 2);
        const float size =
            std::exp(std::min(variance[axis + 2] * delta[axis + 2], max_exponent)) * unit;
        y.as()[4 * i + axis] = centre - size / 2;
        y.as()[4 * i + axis + 2] = centre + size / 2 - extra;
      }
      if (++column == y.shape[1]) {
        column = 0;
        ++row;
      }
    }
  });
}

void YoloBoxes::Visit(Fields& field) {
  field("anchors", anchors);
  field("classes", classes);
  field("min_confidence", min_confidence);
  field("stride", stride);
  field("reach", reach);
  field("clips", clips);
  field("has_overlaps", has_overlaps);
  field("overlap_weight", overlap_weight);
}

std::vector<TensorType> YoloBoxes::Infer(const Operands& in) const {
  Require(!anchors.empty() && anchors.size() % 2 == 0, "the anchors must be pairs of sizes, got {}",
          Listed(anchors));
  Require(classes >= 1 && classes <= kMaxAxisSize, "there cannot be {} classes", classes);
  const Value head = in.Float(0, 4);
  const int64_t count = std::ssize(anchors) / 2;
  in.sizes().RequireEqual(head.dim(3), count * (classes + (has_overlaps ? 6 : 5)),
                          "the number of channels");
  in.RequireFloat(1, {head.dim(0), 2}, "the pictures' sizes");
  const Dim boxes = head.dim(1) * head.dim(2) * count;
  return {{DType::kFloat32, {head.dim(0), boxes, 4}},
          {DType::kFloat32, {head.dim(0), boxes, classes}}};
}

void YoloBoxes::Reference(const Call& call) const {
  const View head = call.inputs[0];
  const int64_t count = std::ssize(anchors) / 2;
  const std::array<int64_t, 4> grid = {head.shape[0], count, head.shape[1], head.shape[2]};
  const auto decode = [&](const PerAxis& index, float* box, float* scores) {
    const int64_t anchor = index[1];
    const float* pixel = &head.at(index[0], index[2], index[3], 0);
    const float* own = pixel + (has_overlaps ? count : 0) + anchor * (classes + 5);
    float confidence = Sigmoid(own[4]);
    if (has_overlaps) {
      confidence = std::pow(confidence, 1 - overlap_weight) *
                   std::pow(Sigmoid(pixel[anchor]), overlap_weight);
    }
    if (confidence < min_confidence) {
      std::fill_n(box, 4, 0.0F);
      std::fill_n(scores, classes, 0.0F);
      return;
    }
    for (int axis = 0; axis < 2; ++axis) {
      const float picture = call.inputs[1].at(index[0], 1 - axis);
      const float cell = picture / static_cast<float>(grid[3 - axis]);
      const float within = Sigmoid(own[axis]) * reach - (reach - 1) / 2;
      const float centre = (static_cast<float>(index[3 - axis]) + within) * cell;
      const float size = std::exp(own[2 + axis]) * anchors[2 * anchor + axis] * cell / stride;
      box[axis] = clips ? std::max(0.0F, centre - size / 2) : centre - size / 2;
      box[axis + 2] = clips ? std::min(picture - 1, centre + size / 2) : centre + size / 2;
    }
    for (int64_t i = 0; i < classes; ++i) scores[i] = confidence * Sigmoid(own[5 + i]);
  };
  call.workers.ForRanges(Product(grid), 2 * head.size(), 0, [&](Range boxes, float*) {
    PerAxis index = Unravel(boxes.begin, grid);
    for (int64_t i = boxes.begin; i < boxes.end; ++i, Advance(index, grid)) {
      decode(index, call.outputs[0].as() + 4 * i, call.outputs[1].as() + classes * i);
    }
  });
}

}  // namespace proa::core
