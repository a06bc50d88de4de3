// A convolution over a concatenation is a sum of convolutions. Where a part was enlarged by
// repeating its pixels, as in a feature pyramid or a U-Net, its products are taken before that.

#include "ops/compose.h"
#include "ops/resampling.h"
#include "ops/spread.h"
#include "optimize/layer.h"
#include "optimize/rewrite.h"

namespace proa::core {
namespace {

constexpr int64_t kTaps = SpreadTaps::kSide * SpreadTaps::kSide;

/// Only for a power of two is each position exact in float32, whatever the image's size.
bool RepeatsPixels(const Resize& op, Value small, int64_t factor) {
  if (op.mode == Resize::Mode::kLinear || op.mapping == Resize::Mapping::kAlignCorners)
    return false;
  constexpr int64_t kProbe = 3;
  for (const size_t axis : {0, 1}) {
    if (op.size[axis] != small.shape()[axis + 1] * factor ||
        (op.scale[axis] != 0 && op.scale[axis] != static_cast<float>(factor)))
      return false;
    for (int64_t i = 0; i < kProbe * factor; ++i) {
      if (op.SampleAt(axis, i, {kProbe * factor, kProbe * factor}, {kProbe, kProbe}).first !=
          i / factor)
        return false;
    }
  }
  return true;
}

/// By how much a part was enlarged, or 0 unless it pays to multiply it before that.
int64_t FactorOf(Value part, int64_t outputs) {
  constexpr int64_t kFewestChannels = 16;
  const Resize* op = ProducedBy<Resize>(part);
  const int64_t channels = part.dim(3).constant().value_or(0);
  if (op == nullptr || !part.HasSoleUse() || channels < kFewestChannels) return 0;
  for (int64_t factor = 2; factor <= SpreadTaps::kLargestFactor; factor *= 2) {
    // With more outputs, their nine taps would be more to move than the enlarged image.
    if (RepeatsPixels(*op, OperandOf(part), factor))
      return 2 * outputs <= channels * factor ? factor : 0;
  }
  return 0;
}

Value ConvolveBeforeEnlarging(Value root, GraphBuilder& b) {
  constexpr WindowAxis kPadded = {SpreadTaps::kSide, 1, 1, 1, 1};
  const Conv* conv = ProducedBy<Conv>(root);
  if (conv == nullptr || conv->window != Window{kPadded, kPadded} || conv->groups != 1) return {};
  std::optional<Layer> layer = Layer::Of(root);
  const Value x = OperandOf(root);
  if (!layer || !layer->IsAffine() || !x.HasSoleUse()) return {};
  const Concat* concat = ProducedBy<Concat>(x);
  const Values parts = concat != nullptr && concat->axis == 3 ? x.producer()->inputs : Values{x};
  const int64_t outputs = root.dim(3).offset();
  if (std::ranges::none_of(parts, [&](Value part) { return FactorOf(part, outputs) > 0; }) ||
      std::ranges::any_of(parts, [](Value part) { return !part.dim(3).constant(); }))
    return {};

  // The middle tap is never in the padding, so it can carry the bias.
  Value bias = std::exchange(layer->operands[kLayerBias], {});
  if (bias) {
    const Value zeros = compose::Fill(b, {kTaps / 2 * outputs}, 0);
    bias = compose::Concatenate(b, {zeros, bias, zeros}, 0);
  }
  Value sum;
  Values others;
  Values other_weights;
  Dim first = 0;
  for (const Value part : parts) {
    const Value weights =
        compose::Sliced(b, layer->operands[kLayerWeights], 2, first, first + part.dim(3));
    first = first + part.dim(3);
    if (const int64_t factor = FactorOf(part, outputs)) {
      const Value matrix = compose::Flatten(b, compose::Transposed(b, weights, {2, 0, 1, 3}), 1, 3);
      const Value taps = b.Apply(Linear{}, {OperandOf(part), matrix, std::exchange(bias, {})});
      sum = b.Apply(SpreadTaps{factor}, {taps, sum});
    } else {
      others.push_back(part);
      other_weights.push_back(weights);
    }
  }
  if (others.empty()) return sum;
  layer->operands[kLayerInput] = compose::Concatenate(b, others, 3);
  layer->operands[kLayerWeights] = compose::Concatenate(b, other_weights, 2);
  layer->operands[kLayerResidual] = sum;
  return layer->Build(b);
}

}  // namespace

Rules EnlargementRules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"convolve before enlarging", ConvolveBeforeEnlarging},
  });
  return kRules;
}

}  // namespace proa::core
