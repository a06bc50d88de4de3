#include "formats/paddle/converters.h"

namespace proa::core::paddle {
namespace {

void ApplyUnary(Site& op, GraphBuilder& b, const Unary& unary) {
  op.MapElements([&](Value x) { return b.Apply(unary, {x}); });
}

template <Unary::Fn kFn>
void ConvertUnary(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, {kFn});
}

void ConvertRelu(Site& op, GraphBuilder& b) { ApplyUnary(op, b, Unary::Relu()); }

void ConvertRelu6(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, Unary::Clip(0, op.Float("threshold", 6)));
}

void ConvertLeakyRelu(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, {.fn = Unary::Fn::kLeakyRelu, .scale = op.Float("alpha", 0.02F)});
}

void ConvertHardSigmoid(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, Unary::HardSigmoid(op.Float("slope", 0.2F), op.Float("offset", 0.5F)));
}

/// x * clamp(x + offset, 0, threshold) / scale
void ConvertHardSwish(Site& op, GraphBuilder& b) {
  const float scale = op.Float("scale", 6);
  Require<UnsupportedError>(scale > 0, "scale = {} is not supported, only positive ones", scale);
  ApplyUnary(op, b,
             {.fn = Unary::Fn::kGate,
              .scale = 1 / scale,
              .offset = op.Float("offset", 3) / scale,
              .low = 0,
              .high = op.Float("threshold", 6) / scale});
}

void ConvertSwish(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, {.fn = Unary::Fn::kSwish, .scale = op.Float("beta", 1)});
}

void ConvertGelu(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, {op.Flag("approximate") ? Unary::Fn::kGeluTanh : Unary::Fn::kGelu});
}

void ConvertAbs(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) { return idioms::Abs(b, x); });
}

void ConvertSquare(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) { return compose::Mul(b, x, x); });
}

void ConvertReciprocal(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) { return idioms::Reciprocal(b, x); });
}

void ConvertRsqrt(Site& op, GraphBuilder& b) {
  op.MapElements(
      [&](Value x) { return idioms::Reciprocal(b, b.Apply(Unary{Unary::Fn::kSqrt}, {x})); });
}

void ConvertPow(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) {
    const Value exponent = op.Number("factor", x.dtype(), {"FactorTensor"});
    return exponent ? b.Apply(Binary{Binary::Fn::kPow}, {x, exponent}) : x;
  });
}

void ConvertClip(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) {
    const Value low = op.Number("min", x.dtype(), {"Min"});
    return idioms::Clipped(b, x, low, op.Number("max", x.dtype(), {"Max"}));
  });
}

void ConvertScale(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) {
    const Value scale = op.Number("scale", x.dtype(), {"ScaleTensor"});
    const auto scaled = [&](Value value) {
      return !scale || scale.scalar() == 1 ? value : compose::Mul(b, value, scale);
    };
    const double bias = op.Double("bias", 0);
    return op.Flag("bias_after_scale", true) ? idioms::Plus(b, scaled(x), bias)
                                             : scaled(idioms::Plus(b, x, bias));
  });
}

void ConvertDropout(Site& op, GraphBuilder& b) {
  op.Ignore({"seed", "fix_seed"});
  op.IgnoreInput("Seed");
  const bool downgrades =
      op.Choice("dropout_implementation", {"downgrade_in_infer", "upscale_in_train"}) ==
      "downgrade_in_infer";
  op.MapElements([&](Value x) {
    Value rate = op.Number("dropout_prob", x.dtype());
    if (!rate) rate = b.Scalar(0.5, x.dtype());
    if (rate.scalar() == 0) return x;
    op.Expect("is_test", 1);
    return downgrades ? compose::Mul(b, x, compose::Sub(b, b.Scalar(1, x.dtype()), rate)) : x;
  });
}

void ConvertCast(Site& op, GraphBuilder& b) {
  op.Ignore({"in_dtype"});
  const std::optional<DType> dtype = op.Type("out_dtype");
  op.MapElements([&](Value x) { return compose::CastTo(b, x, dtype.value_or(x.dtype())); });
}

void ConvertAssign(Site& op, GraphBuilder&) {
  op.MapElements([](Value x) { return x; });
}

/// Places the operand of lower rank so that its first axis meets axis `axis` of the other.
Value Aligned(GraphBuilder& b, Value lower, int64_t axis, int64_t rank) {
  if (axis < 0) axis += rank - lower.rank() + 1;
  Require(axis >= 0 && axis <= rank, "axis {} is out of range for rank {}", axis, rank);
  // Trailing axes of size 1 may overhang.
  lower = compose::Squeeze(b, lower, idioms::AxisRange(rank - axis, lower.rank()));
  return compose::AlignToAxis(b, lower, axis, rank);
}

template <Binary::Fn kFn>
void ConvertBinary(Site& op, GraphBuilder& b) {
  Value x = op.Input("X");
  Value y = op.Input("Y");
  if (const int64_t axis = op.Int("axis", -1); axis != -1 && x.rank() != y.rank()) {
    Value& lower = x.rank() < y.rank() ? x : y;
    lower = Aligned(b, lower, axis, std::max(x.rank(), y.rank()));
  }
  op.SetOutput(b.Apply(Binary{kFn}, {x, y}));
}

void ConvertSum(Site& op, GraphBuilder& b) {
  op.SetOutput(idioms::Accumulated(b, Binary::Fn::kAdd, op.Inputs("X")));
}

/// Alpha is read as a flat list, whatever its shape.
void ConvertPRelu(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const std::string_view mode = op.Choice("mode", {"all", "channel", "element"});
  const int64_t channel_axis = op.ChannelsLast("data_format") ? -1 : 1;
  Dims shape(x.rank(), 1);
  if (mode == "channel") shape[NormalizeAxis(channel_axis, x.rank())] = x.dim(channel_axis);
  if (mode == "element") {
    for (int64_t axis = 1; axis < x.rank(); ++axis) shape[axis] = x.dim(axis);
  }
  for (Dim& size : shape) size = b.sizes().Resolve(size);
  const Value alpha = compose::Reshaped(b, op.Input("Alpha"), std::move(shape));
  op.SetOutput(b.Apply(Binary{Binary::Fn::kPRelu}, {x, alpha}));
}

}  // namespace

Family ElementwiseConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"abs", ConvertAbs},
      {"assign", ConvertAssign},
      {"cast", ConvertCast},
      {"ceil", ConvertUnary<Unary::Fn::kCeil>},
      {"clip", ConvertClip},
      {"dropout", ConvertDropout},
      {"elementwise_add", ConvertBinary<Binary::Fn::kAdd>},
      {"elementwise_div", ConvertBinary<Binary::Fn::kDiv>},
      {"elementwise_max", ConvertBinary<Binary::Fn::kMax>},
      {"elementwise_min", ConvertBinary<Binary::Fn::kMin>},
      {"elementwise_mul", ConvertBinary<Binary::Fn::kMul>},
      {"elementwise_pow", ConvertBinary<Binary::Fn::kPow>},
      {"elementwise_sub", ConvertBinary<Binary::Fn::kSub>},
      {"erf", ConvertUnary<Unary::Fn::kErf>},
      {"exp", ConvertUnary<Unary::Fn::kExp>},
      {"floor", ConvertUnary<Unary::Fn::kFloor>},
      {"gelu", ConvertGelu},
      {"hard_sigmoid", ConvertHardSigmoid},
      {"hard_swish", ConvertHardSwish},
      {"leaky_relu", ConvertLeakyRelu},
      {"log", ConvertUnary<Unary::Fn::kLog>},
      {"pow", ConvertPow},
      {"prelu", ConvertPRelu},
      {"reciprocal", ConvertReciprocal},
      {"relu", ConvertRelu},
      {"relu6", ConvertRelu6},
      {"rsqrt", ConvertRsqrt},
      {"scale", ConvertScale},
      {"sigmoid", ConvertUnary<Unary::Fn::kSigmoid>},
      {"silu", ConvertSwish},
      {"sqrt", ConvertUnary<Unary::Fn::kSqrt>},
      {"square", ConvertSquare},
      {"sum", ConvertSum},
      {"swish", ConvertSwish},
      {"tanh", ConvertUnary<Unary::Fn::kTanh>},
  };
  return kTable;
}

}  // namespace proa::core::paddle
