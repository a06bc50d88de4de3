// Converters spell quantization out in float32. These rules find the tensors that fit a byte, and
// gather the arithmetic on either side of each into a Quantize and a Dequantize.

#include "optimize/levels.h"

#include <cmath>

#include "ops/compose.h"
#include "ops/integers.h"
#include "optimize/formulas.h"
#include "optimize/layer.h"
#include "optimize/rewrite.h"

namespace proa::core {
namespace {

bool IsWhole(float x) { return std::isfinite(x) && x == std::trunc(x); }

bool IsOneNumber(Value x) {
  return x.dtype() == DType::kFloat32 &&
         std::ranges::all_of(x.shape(), [](const Dim& size) { return size == 1; });
}

Value AsNumber(GraphBuilder& b, Value x) { return compose::Reshaped(b, x, {}); }

/// A tensor, and a number that it is combined with.
struct WithNumber {
  static std::optional<WithNumber> Of(Value value, Binary::Fn fn) {
    const Binary* op = ProducedBy<Binary>(value);
    if (op == nullptr || op->fn != fn) return std::nullopt;
    const size_t side = op->IsCommutative() && !IsOneNumber(OperandOf(value, 1)) ? 1 : 0;
    const WithNumber parts = {OperandOf(value, side), OperandOf(value, 1 - side)};
    if (!IsOneNumber(parts.number) || parts.tensor.rank() != value.rank()) return std::nullopt;
    return parts;
  }

  Value tensor;
  Value number;
};

/// Null unless it only clips, and to whole numbers.
const Unary* WholeClip(Value value) {
  const Unary* op = ProducedBy<Unary>(value);
  return op != nullptr && op->fn == Unary::Fn::kClamp && op->scale == 1 && op->offset == 0 &&
                 IsWhole(op->low) && IsWhole(op->high) && value.dtype() == DType::kFloat32
             ? op
             : nullptr;
}

const Unary* Rounding(Value value) {
  const Unary* op = ProducedBy<Unary>(value);
  return op != nullptr && (op->fn == Unary::Fn::kRound || op->fn == Unary::Fn::kRoundAway)
             ? op
             : nullptr;
}

/// clip(round(x * factor) + zero point), for at most 256 levels.
Value LevelsAsBytes(Value root, GraphBuilder& b) {
  const Unary* clip = WholeClip(root);
  if (clip == nullptr || IsOneNumber(root) || clip->high - clip->low > UINT8_MAX) return {};
  const auto shifted = WithNumber::Of(OperandOf(root), Binary::Fn::kAdd);
  const Value rounded = shifted ? shifted->tensor : OperandOf(root);
  const auto shift = shifted ? WholeRange::Of(shifted->number) : WholeRange{0, 0};
  if (Rounding(rounded) == nullptr || !shift || !shift->IsWithin(clip->low, clip->high)) return {};

  const auto quotient = WithNumber::Of(OperandOf(rounded), Binary::Fn::kDiv);
  const auto scaled = quotient ? quotient : WithNumber::Of(OperandOf(rounded), Binary::Fn::kMul);
  const Quantize quantize = {.highest = static_cast<int64_t>(clip->high - clip->low),
                             .divides = quotient.has_value(),
                             .ties_away = Rounding(rounded)->fn == Unary::Fn::kRoundAway};
  const Value origin = b.Scalar(-clip->low);
  const Value bytes =
      b.Apply(quantize, {scaled ? scaled->tensor : OperandOf(rounded),
                         scaled ? AsNumber(b, scaled->number) : b.Scalar(1),
                         shifted ? compose::Add(b, AsNumber(b, shifted->number), origin) : origin});
  return b.Apply(Dequantize{}, {bytes, b.Scalar(1), origin});
}

Value CastAsDequantize(Value root, GraphBuilder& b) {
  if (ProducedBy<Cast>(root) == nullptr || root.dtype() != DType::kFloat32 || IsOneNumber(root) ||
      OperandOf(root).dtype() != DType::kUInt8)
    return {};
  return b.Apply(Dequantize{}, {OperandOf(root), b.Scalar(1), b.Scalar(0)});
}

Value FoldZeroPoint(Value root, GraphBuilder& b) {
  const auto parts = WithNumber::Of(root, Binary::Fn::kSub);
  if (!parts || ProducedBy<Dequantize>(parts->tensor) == nullptr || !WholeRange::Of(parts->number))
    return {};
  Values operands = parts->tensor.producer()->inputs;
  if (operands[1].scalar() != 1) return {};
  const Value more = AsNumber(b, parts->number);
  operands[2] = operands[2].scalar() == 0 ? more : compose::Add(b, operands[2], more);
  return b.Apply(Dequantize{}, std::move(operands));
}

Value FoldStep(Value root, GraphBuilder& b) {
  const auto parts = WithNumber::Of(root, Binary::Fn::kMul);
  if (!parts || ProducedBy<Dequantize>(parts->tensor) == nullptr) return {};
  Values operands = parts->tensor.producer()->inputs;
  const Value more = AsNumber(b, parts->number);
  operands[1] = operands[1].scalar() == 1 ? more : compose::Mul(b, operands[1], more);
  return b.Apply(Dequantize{}, std::move(operands));
}

/// Quantizes a model's input once it is channels-last, so that its bytes reach the first layer.
Value TransposeFirst(Value root, GraphBuilder& b) {
  if (ProducedBy<Transpose>(root) == nullptr) return {};
  const Value reals = OperandOf(root);
  if (ProducedBy<Dequantize>(reals) == nullptr || !reals.HasSoleUse()) return {};
  const Value bytes = OperandOf(reals);
  if (ProducedBy<Quantize>(bytes) == nullptr || !bytes.HasSoleUse()) return {};
  Value x = b.Apply(root.producer()->op, {OperandOf(bytes)});
  for (const Value step : {bytes, reals})
    x = b.Apply(step.producer()->op, {x, OperandOf(step, 1), OperandOf(step, 2)});
  return x;
}

/// Where that cannot be done, the bytes are moved on their way to a layer.
Value MoveBytes(Value root, GraphBuilder& b) {
  if (ProducedBy<Transpose>(root) == nullptr && ProducedBy<Reshape>(root) == nullptr) return {};
  const Value reals = OperandOf(root);
  const auto is_layer = [](const Node* user) {
    return user->op.As<Conv>() || user->op.As<Linear>();
  };
  if (ProducedBy<Dequantize>(reals) == nullptr || std::ranges::none_of(root.users(), is_layer))
    return {};
  const Value bytes = b.Apply(root.producer()->op, {OperandOf(reals)});
  return b.Apply(Dequantize{}, {bytes, OperandOf(reals, 1), OperandOf(reals, 2)});
}

/// The layer that gives `sums`, if it does nothing but weigh dequantized bytes.
std::optional<Layer> BareLayerOnBytes(Value sums) {
  std::optional<Layer> layer = Layer::Absorbable(sums);
  const bool fits = layer && layer->IsAffine() && !layer->operands[kLayerBias] &&
                    ProducedBy<Dequantize>(layer->operands[kLayerInput]) != nullptr;
  return fits ? layer : std::nullopt;
}

/// layer(x) * s -> layer(x * s), for a step that each run finds. The bias can then reach the layer.
Value ScaleInputInstead(Value root, GraphBuilder& b) {
  const auto parts = WithNumber::Of(root, Binary::Fn::kMul);
  std::optional<Layer> layer = parts ? BareLayerOnBytes(parts->tensor) : std::nullopt;
  if (!parts || !layer) return {};
  Value& x = layer->operands[kLayerInput];
  x = compose::Mul(b, x, AsNumber(b, parts->number));
  return layer->Build(b);
}

/// layer(x) * (s * c) -> (layer(x) * c) * s, for such a step and those of the weights.
Value SeparateSteps(Value root, GraphBuilder& b) {
  static const Pattern sums([](Value x) { return BareLayerOnBytes(x).has_value(); });
  static const Pattern step(IsOneNumber);
  static const Pattern constants = AnyConstant();
  static const Pattern product = sums * (step * constants);
  const auto m = Match::Find(product, root);
  if (!m || !IsPerChannel((*m)[constants], (*m)[sums])) return {};
  return compose::Mul(b, compose::Mul(b, (*m)[sums], (*m)[constants]), (*m)[step]);
}

/// Quantizing by the numbers that have just dequantized.
Value CancelRequantization(Value root, GraphBuilder&) {
  const Quantize* op = ProducedBy<Quantize>(root);
  if (op == nullptr || op->highest != UINT8_MAX || !ProducedBy<Dequantize>(OperandOf(root)))
    return {};
  const Values& earlier = OperandOf(root).producer()->inputs;
  const std::optional<double> step = earlier[1].scalar();
  const std::optional<double> factor = OperandOf(root, 1).scalar();
  if (!step || !factor || !earlier[2].scalar() ||
      earlier[2].scalar() != OperandOf(root, 2).scalar())
    return {};
  const double gain = op->divides ? *step / *factor : *step * *factor;
  return std::abs(gain - 1) < 1e-4 ? earlier[0] : Value();
}

}  // namespace

bool HasLevels(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node& node) {
    return node.op.As<Cast>() != nullptr ? node.inputs[0].dtype() == DType::kUInt8
                                         : node.op.As<Unary>() && Rounding(node.outputs[0]);
  });
}

std::optional<WholeRange> WholeRange::Of(Value value) {
  while (ProducedBy<Reshape>(value) != nullptr) value = OperandOf(value);
  if (const std::optional<double> constant = value.scalar()) {
    const auto number = static_cast<float>(*constant);
    return IsWhole(number) ? std::optional(WholeRange{number, number}) : std::nullopt;
  }
  const Unary* clip = WholeClip(value);
  if (clip == nullptr || Rounding(OperandOf(value)) == nullptr) return std::nullopt;
  return WholeRange{clip->low, clip->high};
}

Rules LevelRules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"levels as bytes", LevelsAsBytes},
      {"cast as dequantize", CastAsDequantize},
      {"fold zero point", FoldZeroPoint},
      {"fold step", FoldStep},
      {"transpose first", TransposeFirst},
      {"move bytes", MoveBytes},
      {"scale input instead", ScaleInputInstead},
      {"separate steps", SeparateSteps},
      {"cancel requantization", CancelRequantization},
  });
  return kRules;
}

}  // namespace proa::core
