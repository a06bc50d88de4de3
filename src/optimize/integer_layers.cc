// A layer whose input and weights are both quantized multiplies integers, and requantizes its sums.

#include <cmath>

#include "ops/integers.h"
#include "ops/movement.h"
#include "ops/resampling.h"
#include "optimize/formulas.h"
#include "optimize/layer.h"
#include "optimize/levels.h"
#include "optimize/rewrite.h"
#include "optimize/weight_levels.h"

namespace proa::core {
namespace {

/// The values that bytes can stand for.
struct Grid {
  double step;
  double zero_point;
};

/// Whether each element of a value is an element of its first operand.
bool OnlySelects(Value value) {
  const Op& op = value.producer()->op;
  if (const auto* pool = op.As<Pool>()) return pool->kind == PoolKind::kMax;
  return op.As<Reshape>() || op.As<Transpose>() || op.As<Slice>();
}

/// The grid that a float32 value is still on, a few operators after it was dequantized.
std::optional<Grid> GridOf(Value value, int most_operators = 8) {
  if (value.producer() == nullptr || most_operators == 0) return std::nullopt;
  if (ProducedBy<Dequantize>(value) != nullptr) {
    const std::optional<double> step = OperandOf(value, 1).scalar();
    const std::optional<double> zero_point = OperandOf(value, 2).scalar();
    return step && zero_point ? std::optional(Grid{*step, *zero_point}) : std::nullopt;
  }
  if (OnlySelects(value)) return GridOf(OperandOf(value), most_operators - 1);
  const std::optional<ScalarAffine> map = AsScalarAffine(value);
  const std::optional<Grid> grid = map ? GridOf(map->x, most_operators - 1) : std::nullopt;
  if (!map || !grid) return std::nullopt;
  const double step = grid->step * map->scale;
  return Grid{step, grid->zero_point - map->shift / step};
}

/// The bytes, the step and the zero point that give `x`, or none. The zero point must be a byte
/// too, since it pads the image.
Values BytesBehind(Value x, GraphBuilder& b) {
  const auto is_byte = [](Value zero_point) {
    const std::optional<WholeRange> range = WholeRange::Of(zero_point);
    return range && range->IsWithin(0, UINT8_MAX);
  };
  if (ProducedBy<Dequantize>(x) != nullptr)
    return is_byte(OperandOf(x, 2)) ? x.producer()->inputs : Values();
  const std::optional<Grid> grid = GridOf(x);
  if (!grid || !std::isnormal(static_cast<float>(grid->step))) return {};
  const Value step = b.Scalar(grid->step);
  const Value zero_point = b.Scalar(grid->zero_point);
  if (!is_byte(zero_point)) return {};
  return {b.Apply(Quantize{}, {x, b.Scalar(1 / grid->step), zero_point}), step, zero_point};
}

Value LayerOnIntegers(Value root, GraphBuilder& b) {
  const Conv* conv = ProducedBy<Conv>(root);
  if (conv == nullptr && ProducedBy<Linear>(root) == nullptr) return {};
  const Value x = OperandOf(root);
  if (ProducedBy<Dequantize>(x) == nullptr && !GridOf(x)) return {};
  const std::optional<Layer> layer = Layer::Of(root);
  if (!layer || layer->operands[kLayerGate]) return {};
  const Tensor& reals = *layer->operands[kLayerWeights].constant();
  if (reals.size() == 0 || ViewOf(reals).rows() > IntegerLayer::kLongestSum) return {};
  std::optional<WeightLevels> weights = WeightLevels::Of(reals);
  const Values input = weights ? BytesBehind(x, b) : Values();
  if (!weights || input.empty()) return {};

  const IntegerLayer op = {conv != nullptr ? conv->window : Window(),
                           conv != nullptr ? conv->groups : 1, layer->epilogue};
  return b.Apply(op, {input[0], b.Constant(std::move(weights->levels)), layer->operands[kLayerBias],
                      layer->operands[kLayerResidual], b.Constant(std::move(weights->steps)),
                      input[1], input[2]});
}

Value FuseRequantization(Value root, GraphBuilder& b) {
  const Quantize* rule = ProducedBy<Quantize>(root);
  if (rule == nullptr) return {};
  const Value sums = OperandOf(root);
  const std::optional<double> factor = OperandOf(root, 1).scalar();
  const std::optional<double> zero_point = OperandOf(root, 2).scalar();
  if (ProducedBy<IntegerLayer>(sums) == nullptr || !sums.HasSoleUse() || !factor || !zero_point)
    return {};
  IntegerLayer op = *ProducedBy<IntegerLayer>(sums);
  op.requantizes = true;
  op.output = {*rule, static_cast<float>(*factor), static_cast<float>(*zero_point)};
  b.sizes().set_origin(sums.producer()->origin);
  return b.Apply(op, sums.producer()->inputs);
}

}  // namespace

Rules IntegerLayerRules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"layer on integers", LayerOnIntegers},
      {"fuse requantization", FuseRequantization},
  });
  return kRules;
}

}  // namespace proa::core
