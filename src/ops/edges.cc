#include "ops/edges.h"

#include <cmath>

#include "ops/layers.h"

namespace proa::core {

void DecodePixels::Visit(Fields& field) {
  field("gain", gain);
  field("offset", offset);
  field("reversed", reversed);
}

TensorType DecodePixels::Infer(const Operands& in) const {
  Require(in[0].dtype() == DType::kUInt8 && in[0].rank() == 4, "{} is not an image of bytes",
          in[0].type());
  Require(channels() >= 1 && channels() <= kMaxChannels && offset.size() == gain.size(),
          "it needs a gain and an offset for each of 1 to {} channels", kMaxChannels);
  Dims shape = in[0].shape();
  shape[3] = in.sizes().RequireEqual(shape[3], channels(), "the number of channels");
  return {DType::kFloat32, std::move(shape)};
}

void DecodePixels::Reference(const Call& call) const {
  const View y = call.outputs[0];
  for (int64_t i = 0; i < y.size(); ++i) {
    const int64_t channel = i % channels();
    y.as()[i] = Decoded(channel, call.inputs[0].as<uint8_t>()[i - channel + SourceOf(channel)]);
  }
}

void Peak::Visit(Fields& field) { field("softmax", softmax); }

std::vector<TensorType> Peak::Infer(const Operands& in) const {
  Require(
      in.all().size() <= kLayerResidual && (in.Optional(kLayerWeights) || !in.Optional(kLayerBias)),
      "it takes scores, or else an input, weights and a bias");
  Dims shape = in.Optional(kLayerWeights) ? Linear().Infer(in).shape : in.Float(0).shape();
  Require(!shape.empty(), "a scalar has no largest element");
  in.sizes().RequireAtLeast(shape.back(), 1, "the number of scores");
  shape.pop_back();
  return {{DType::kInt64, shape}, {DType::kFloat32, shape}};
}

void Peak::Reference(const Call& call) const {
  View scores = call.inputs[0];
  std::optional<Tensor> products;
  if (const View weights = call.Optional(kLayerWeights)) {
    scores = ViewOf(products.emplace(DType::kFloat32, Shape{scores.rows(), weights.columns()}));
    Linear().Reference({call.inputs, {&scores, 1}, {}, call.workers});
  }
  for (int64_t i = 0; i < scores.rows(); ++i) {
    const std::span row(scores.as() + i * scores.columns(), scores.columns());
    const auto best =
        std::ranges::max_element(row, [](float a, float b) { return !std::isnan(a) && !(a >= b); });
    double total = 0;
    for (const double score : row) total += std::exp(score - *best);
    call.outputs[0].as<int64_t>()[i] = best - row.begin();
    call.outputs[1].as()[i] = softmax ? static_cast<float>(1 / total) : *best;
  }
}

double Peak::Flops(const Call& call) const {
  const View weights = call.Optional(kLayerWeights);
  return weights ? 2.0 * static_cast<double>(call.outputs[0].size() * weights.size()) : 0;
}

}  // namespace proa::core
