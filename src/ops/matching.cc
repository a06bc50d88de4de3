#include "ops/matching.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/sequence.h"

namespace proa::core {
namespace {

void RequirePairs(const Operands& in, size_t first) {
  in.sizes().RequireEqual(SequenceCount(in, first + 1), SequenceCount(in, first),
                          "the number of sequences");
}

/// Requires that images of these sizes, taken at every stride-th pixel, fill the tensor exactly.
void RequireImages(const View& images, int64_t channels, const Sequences& heights,
                   const Sequences& widths, std::array<int64_t, 2> strides = {1, 1}) {
  int64_t pixels = 0;
  for (int64_t i = 0; i < heights.size(); ++i) {
    pixels = CheckedAdd(pixels, CheckedMul(CeilDiv(heights[i].size(), strides[0]),
                                           CeilDiv(widths[i].size(), strides[1])));
  }
  Require<InputError>(CheckedMul(pixels, channels) == images.size(),
                      "the sequences make {} pixels of {} channels, but there are {} elements",
                      pixels, channels, images.size());
}

/// Adds one tap's products to a plane of the output. `shift` is its offset from the centre.
void AddTap(const float* x, std::array<int64_t, 2> size, std::array<int64_t, 2> strides,
            std::array<int64_t, 2> shift, float weight, float* y) {
  const auto inside = [&](size_t axis) -> Range {
    return {std::max<int64_t>(CeilDiv(-shift[axis], strides[axis]), 0),
            CeilDiv(size[axis] - std::max<int64_t>(shift[axis], 0), strides[axis])};
  };
  const auto [left, right] = inside(1);
  const int64_t width = CeilDiv(size[1], strides[1]);
  for (auto [row, end] = inside(0); row < end; ++row) {
    const int64_t from = (row * strides[0] + shift[0]) * size[1] + shift[1];
    for (int64_t column = left; column < right; ++column) {
      y[row * width + column] += weight * x[from + column * strides[1]];
    }
  }
}

}  // namespace

void RaggedMatch::Visit(Fields& field) { field("size", size); }

TensorType RaggedMatch::Infer(const Operands& in) const {
  in.sizes().RequireEqual(in.Float(1, 2).dim(1), in.Float(0, 3).dim(2), "the width of a row");
  RequirePairs(in, 2);
  return {DType::kFloat32, {in.sizes().RequireAtLeast(size, 0, "the number of products")}};
}

void RaggedMatch::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View y = call.inputs[1];
  const Sequences heights(call.inputs[2], x.shape[0]);
  const Sequences widths(call.inputs[3], y.shape[0]);
  RequireImages(call.outputs[0], x.shape[1], heights, widths);
  float* out = call.outputs[0].as();
  for (int64_t i = 0; i < heights.size(); ++i) {
    for (int64_t channel = 0; channel < x.shape[1]; ++channel) {
      for (int64_t row = heights[i].begin; row < heights[i].end; ++row) {
        const float* own = &x.at(row, channel, 0);
        for (int64_t column = widths[i].begin; column < widths[i].end; ++column) {
          *out++ = std::transform_reduce(own, own + x.columns(), &y.at(column, 0), 0.0F);
        }
      }
    }
  }
}

void RaggedConv::Visit(Fields& field) {
  field("strides", strides);
  field("size", size);
}

TensorType RaggedConv::Infer(const Operands& in) const {
  in.Float(0, 1);
  in.Float(1, 4);
  RequirePairs(in, 2);
  Require(strides[0] > 0 && strides[1] > 0, "strides must be positive, got {}", Listed(strides));
  return {DType::kFloat32, {in.sizes().RequireAtLeast(size, 0, "the size of the result")}};
}

void RaggedConv::Reference(const Call& call) const {
  const View weights = call.inputs[1];
  const Sequences heights(call.inputs[2]);
  const Sequences widths(call.inputs[3]);
  RequireImages(call.inputs[0], weights.shape[1], heights, widths);
  RequireImages(call.outputs[0], weights.shape[0], heights, widths, strides);
  const float* x = call.inputs[0].as();
  float* y = call.outputs[0].as();
  std::fill_n(y, call.outputs[0].size(), 0.0F);
  for (int64_t i = 0; i < heights.size(); ++i) {
    const std::array image = {heights[i].size(), widths[i].size()};
    const int64_t in_plane = image[0] * image[1];
    const int64_t out_plane = CeilDiv(image[0], strides[0]) * CeilDiv(image[1], strides[1]);
    PerAxis tap = {};
    for (const float weight : std::span(weights.as(), weights.size())) {
      AddTap(x + tap[1] * in_plane, image, strides,
             {tap[2] - weights.shape[2] / 2, tap[3] - weights.shape[3] / 2}, weight,
             y + tap[0] * out_plane);
      Advance(tap, weights.shape);
    }
    x += weights.shape[1] * in_plane;
    y += weights.shape[0] * out_plane;
  }
}

void RaggedTopMeans::Visit(Fields& field) {
  field("channels", channels);
  field("counts", counts);
  field("rows", rows);
}

std::vector<TensorType> RaggedTopMeans::Infer(const Operands& in) const {
  in.Float(0, 1);
  RequirePairs(in, 1);
  Require(channels > 0, "the number of channels must be positive, got {}", channels);
  Require(!counts.empty() && counts[0] > 0 && std::ranges::is_sorted(counts),
          "the counts must be positive and ascending, got {}", Listed(counts));
  const Dim height = in.sizes().RequireAtLeast(rows, 0, "the number of rows");
  return {{DType::kFloat32, {height, channels, std::ssize(counts)}},
          {DType::kInt32, {height, channels, counts.back()}}};
}

void RaggedTopMeans::Reference(const Call& call) const {
  const Sequences heights(call.inputs[1], call.outputs[0].shape[0]);
  const Sequences widths(call.inputs[2]);
  RequireImages(call.inputs[0], channels, heights, widths);
  const float* x = call.inputs[0].as();
  const auto ranks_higher = [&](int32_t a, int32_t b) {
    const auto key = [&](int32_t column) { return std::isnan(x[column]) ? INFINITY : x[column]; };
    return key(a) != key(b) ? key(a) > key(b) : a < b;
  };
  for (int64_t i = 0; i < heights.size(); ++i) {
    if (heights[i].size() == 0) continue;
    const int64_t width = widths[i].size();
    const std::span all(reinterpret_cast<int32_t*>(call.workers.SharedScratch(width)), width);
    std::iota(all.begin(), all.end(), 0);
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t row = heights[i].begin; row < heights[i].end; ++row, x += width) {
        const std::span best(&call.outputs[1].at<int32_t>(row, channel, 0), counts.back());
        std::ranges::fill(best, -1);
        std::ranges::partial_sort_copy(all, best, ranks_higher);
        for (size_t k = 0; k < counts.size(); ++k) {
          float sum = 0;
          for (const int32_t column : best.first(std::min(counts[k], width))) sum += x[column];
          call.outputs[0].at(row, channel, k) = sum / static_cast<float>(counts[k]);
        }
      }
    }
  }
}

}  // namespace proa::core
