#include "formats/paddle/activations.h"

#include <cmath>
#include <numbers>

#include "formats/paddle/converters.h"

// Activations, and the other functions of one number.

namespace proa::core::paddle {
namespace {

using Fn = Unary::Fn;

/// Above this, softplus(x) and x are the same float.
constexpr float kSoftplusSaturation = 20;

/// For functions whose results are fractions: of integers, they are float32.
void MapReals(Site& op, GraphBuilder& b, FunctionRef<Value(Value)> function) {
  op.MapElements([&](Value x) {
    return function(IsInteger(x.dtype()) ? compose::CastTo(b, x, DType::kFloat32) : x);
  });
}

void ApplyUnary(Site& op, GraphBuilder& b, const Unary& unary) {
  MapReals(op, b, [&](Value x) { return b.Apply(unary, {x}); });
}

template <Fn kFn>
void ConvertReal(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, {kFn});
}

/// For functions that keep integers whole.
template <Fn kFn>
void ConvertExact(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) { return compose::Mapped(b, kFn, x); });
}

template <Value (*kFunction)(GraphBuilder&, Value)>
void ConvertComposed(Site& op, GraphBuilder& b) {
  MapReals(op, b, [&](Value x) { return kFunction(b, x); });
}

Value Rsqrt(GraphBuilder& b, Value x) {
  return idioms::Reciprocal(b, compose::Mapped(b, Fn::kSqrt, x));
}

Value Log2(GraphBuilder& b, Value x) {
  return idioms::Times(b, compose::Mapped(b, Fn::kLog, x), std::numbers::log2e);
}

Value Log10(GraphBuilder& b, Value x) {
  return idioms::Times(b, compose::Mapped(b, Fn::kLog, x), std::numbers::log10e);
}

Value LogSigmoid(GraphBuilder& b, Value x) {
  return idioms::Times(b, compose::Mapped(b, Fn::kSoftplus, idioms::Times(b, x, -1)), -1);
}

Value TanhShrink(GraphBuilder& b, Value x) {
  return compose::Sub(b, x, compose::Mapped(b, Fn::kTanh, x));
}

Value Clamped(GraphBuilder& b, Value x, double low, double high) {
  return idioms::Clipped(b, x, b.Scalar(low, x.dtype()), b.Scalar(high, x.dtype()));
}

/// log(1 + exp(x)), or x itself above the threshold.
Value Softplus(GraphBuilder& b, Value x, float threshold) {
  const Value smooth = compose::Mapped(b, Fn::kSoftplus, x);
  if (threshold >= kSoftplusSaturation) return smooth;
  return compose::Select(b, compose::Compared(b, Compare::Fn::kGreater, x, threshold), x, smooth);
}

void ConvertSquare(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) { return compose::Mul(b, x, x); });
}

/// Paddle 2 rounds ties away from zero. Paddle 3, which added `decimals`, rounds them to even.
void ConvertRound(Site& op, GraphBuilder& b) {
  const Fn fn = op.Has("decimals") ? Fn::kRound : Fn::kRoundAway;
  const auto decimals = static_cast<double>(op.Int("decimals", 0));
  op.MapElements([&](Value x) {
    if (decimals == 0 || IsInteger(x.dtype())) return compose::Mapped(b, fn, x);
    const Value power = b.Scalar(std::pow(10, std::abs(decimals)), x.dtype());
    if (decimals < 0) {
      return compose::Mul(b, compose::Mapped(b, fn, compose::Div(b, x, power)), power);
    }
    return compose::Div(b, compose::Mapped(b, fn, compose::Mul(b, x, power)), power);
  });
}

void ConvertLogit(Site& op, GraphBuilder& b) {
  const double margin = op.Double("eps", 1e-6);
  op.MapElements([&](Value x) {
    if (margin != 0) x = Clamped(b, x, margin, 1 - margin);
    const Value odds = compose::Div(b, x, compose::Sub(b, b.Scalar(1, x.dtype()), x));
    return compose::Mapped(b, Fn::kLog, odds);
  });
}

void ConvertRelu(Site& op, GraphBuilder& b) { ApplyUnary(op, b, Unary::Relu()); }

void ConvertRelu6(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, Unary::Clip(0, op.Float("threshold", 6)));
}

void ConvertHardTanh(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, Unary::Clip(op.Float("t_min", 0), op.Float("t_max", 24)));
}

void ConvertLeakyRelu(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, {.fn = Fn::kLeakyRelu, .scale = op.Float("alpha", 0.02F)});
}

/// Training draws the slope from a range, and inference takes its middle.
void ConvertRandomizedRelu(Site& op, GraphBuilder& b) {
  op.Expect("is_test", 1);
  const float slope = (op.Float("lower", 1.0F / 8) + op.Float("upper", 1.0F / 3)) / 2;
  ApplyUnary(op, b, {.fn = Fn::kLeakyRelu, .scale = slope});
}

void ConvertThresholdedRelu(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) {
    return compose::Thresholded(b, x, op.Float("threshold", 1), op.Float("value", 0));
  });
}

void ConvertHardSigmoid(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, Unary::HardSigmoid(op.Float("slope", 0.2F), op.Float("offset", 0.5F)));
}

/// x * clamp(x + offset, 0, threshold) / scale
void ConvertHardSwish(Site& op, GraphBuilder& b) {
  const float scale = op.Float("scale", 6);
  Require<UnsupportedError>(scale > 0, "scale = {} is not supported, only positive ones", scale);
  ApplyUnary(op, b,
             {.fn = Fn::kGate,
              .scale = 1 / scale,
              .offset = op.Float("offset", 3) / scale,
              .low = 0,
              .high = op.Float("threshold", 6) / scale});
}

void ConvertSwish(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, {.fn = Fn::kSwish, .scale = op.Float("beta", 1)});
}

void ConvertGelu(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, {op.Flag("approximate") ? Fn::kGeluTanh : Fn::kGelu});
}

void ConvertElu(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) { return compose::Elu(b, x, op.Float("alpha", 1)); });
}

void ConvertCelu(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) { return compose::Celu(b, x, op.Float("alpha", 1)); });
}

void ConvertSelu(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) {
    return compose::Selu(b, x, op.Float("alpha", 1.6732632F), op.Float("scale", 1.050701F));
  });
}

void ConvertSoftplus(Site& op, GraphBuilder& b) {
  const double beta = op.Double("beta", 1);
  const float threshold = op.Float("threshold", kSoftplusSaturation);
  op.MapElements([&](Value x) {
    return idioms::Times(b, Softplus(b, idioms::Times(b, x, beta), threshold), 1 / beta);
  });
}

void ConvertSoftRelu(Site& op, GraphBuilder& b) {
  const double limit = op.Double("threshold", 40);
  op.MapElements(
      [&](Value x) { return compose::Mapped(b, Fn::kSoftplus, Clamped(b, x, -limit, limit)); });
}

void ConvertMish(Site& op, GraphBuilder& b) {
  const float threshold = op.Float("threshold", kSoftplusSaturation);
  op.MapElements([&](Value x) {
    return compose::Mul(b, x, compose::Mapped(b, Fn::kTanh, Softplus(b, x, threshold)));
  });
}

void ConvertScaledTanh(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) {
    const Value inner = idioms::Times(b, x, op.Double("scale_a", 0.67));
    return idioms::Times(b, compose::Mapped(b, Fn::kTanh, inner), op.Double("scale_b", 1.7159));
  });
}

/// Paddle 3 keeps a value that lies on the threshold.
void ConvertHardShrink(Site& op, GraphBuilder& b) {
  float threshold = op.Float("threshold", 0.5F);
  if (op.IsPir()) threshold = std::nextafter(threshold, 0.0F);
  op.MapElements([&](Value x) { return compose::Shrink(b, x, threshold, 0); });
}

void ConvertSoftShrink(Site& op, GraphBuilder& b) {
  const float threshold = op.Float("lambda", 0.5F);
  op.MapElements([&](Value x) { return compose::Shrink(b, x, threshold, threshold); });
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
  Value alpha = op.Input("Alpha");
  // Of several items in alpha, Paddle shares the first. Paddle-Lite takes one for each of the
  // batch.
  const bool is_per_item = op.Flag("alpha_per_item");
  if (mode == "element" && x.rank() > 0 && alpha.rank() > 0) {
    if (is_per_item && (alpha.rank() != x.rank() || alpha.dim(0) != 1)) {
      shape[0] = x.dim(0);
      alpha = compose::Sliced(b, compose::Flatten(b, alpha, 0, -1), 0, 0, Product(shape));
    } else if (alpha.rank() == x.rank()) {
      alpha = compose::Sliced(b, alpha, 0, 0, 1);
    }
  }
  alpha = compose::Reshaped(b, alpha, std::move(shape));
  op.SetOutput(b.Apply(Binary{Binary::Fn::kPRelu}, {x, alpha}));
}

/// The largest of each run of `groups` channels.
void ConvertMaxout(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const int64_t axis = NormalizeAxis(op.Int("axis", 1), x.rank());
  const int64_t groups = op.Int("groups");
  Require(groups > 0, "groups must be positive, got {}", groups);
  Dims shape = x.shape();
  shape[axis] = FloorDiv(shape[axis], groups);
  shape.insert(shape.begin() + axis + 1, groups);
  const Value runs = compose::Reshaped(b, x, std::move(shape));
  op.SetOutput(compose::Reduced(b, runs, Reduce::Fn::kMax, {axis + 1}, false));
}

/// With one operand, its halves are the gate and the value.
void ConvertSwiGlu(Site& op, GraphBuilder& b) {
  Values pair = {op.Input("x"), op.Optional("y")};
  if (!pair[1]) pair = compose::Split(b, pair[0], -1, Dims(2, FloorDiv(pair[0].dim(-1), 2)));
  op.SetOutput("out", compose::Mul(b, compose::Mapped(b, Fn::kSwish, pair[0]), pair[1]));
}

}  // namespace

Value Activated(GraphBuilder& b, Value x, std::string_view name) {
  if (name.empty() || name == "none" || name == "identity") return x;
  if (name == "relu") return b.Apply(Unary::Relu(), {x});
  if (name == "gelu") return compose::Mapped(b, Fn::kGelu, x);
  if (name == "tanh") return compose::Mapped(b, Fn::kTanh, x);
  if (name == "sigmoid") return compose::Mapped(b, Fn::kSigmoid, x);
  Fail<UnsupportedError>("the activation '{}' is not supported", name);
}

Family ActivationConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"abs", ConvertExact<Fn::kAbs>},
      {"acos", ConvertReal<Fn::kAcos>},
      {"acosh", ConvertReal<Fn::kAcosh>},
      {"asin", ConvertReal<Fn::kAsin>},
      {"asinh", ConvertReal<Fn::kAsinh>},
      {"atan", ConvertReal<Fn::kAtan>},
      {"atanh", ConvertReal<Fn::kAtanh>},
      {"brelu", ConvertHardTanh},
      {"ceil", ConvertExact<Fn::kCeil>},
      {"celu", ConvertCelu},
      {"cos", ConvertReal<Fn::kCos>},
      {"cosh", ConvertReal<Fn::kCosh>},
      {"elu", ConvertElu},
      {"erf", ConvertReal<Fn::kErf>},
      {"exp", ConvertReal<Fn::kExp>},
      {"expm1", ConvertReal<Fn::kExpm1>},
      {"floor", ConvertExact<Fn::kFloor>},
      {"gelu", ConvertGelu},
      {"hard_shrink", ConvertHardShrink},
      {"hard_sigmoid", ConvertHardSigmoid},
      {"hard_swish", ConvertHardSwish},
      {"leaky_relu", ConvertLeakyRelu},
      {"log", ConvertReal<Fn::kLog>},
      {"log10", ConvertComposed<Log10>},
      {"log1p", ConvertReal<Fn::kLog1p>},
      {"log2", ConvertComposed<Log2>},
      {"logit", ConvertLogit},
      {"logsigmoid", ConvertComposed<LogSigmoid>},
      {"maxout", ConvertMaxout},
      {"mish", ConvertMish},
      {"prelu", ConvertPRelu},
      {"reciprocal", ConvertComposed<idioms::Reciprocal>},
      {"relu", ConvertRelu},
      {"relu6", ConvertRelu6},
      {"round", ConvertRound},
      {"rrelu", ConvertRandomizedRelu},
      {"rsqrt", ConvertComposed<Rsqrt>},
      {"selu", ConvertSelu},
      {"sigmoid", ConvertReal<Fn::kSigmoid>},
      {"sign", ConvertExact<Fn::kSign>},
      {"silu", ConvertSwish},
      {"sin", ConvertReal<Fn::kSin>},
      {"sinh", ConvertReal<Fn::kSinh>},
      {"soft_relu", ConvertSoftRelu},
      {"softplus", ConvertSoftplus},
      {"softshrink", ConvertSoftShrink},
      {"softsign", ConvertComposed<compose::Softsign>},
      {"sqrt", ConvertReal<Fn::kSqrt>},
      {"square", ConvertSquare},
      {"stanh", ConvertScaledTanh},
      {"swiglu", ConvertSwiGlu},
      {"swish", ConvertSwish},
      {"tan", ConvertReal<Fn::kTan>},
      {"tanh", ConvertReal<Fn::kTanh>},
      {"tanh_shrink", ConvertComposed<TanhShrink>},
      {"thresholded_relu", ConvertThresholdedRelu},
      {"trunc", ConvertExact<Fn::kTrunc>},
  };
  return kTable;
}

Signatures ActivationSignatures() {
  static constexpr PirSignature kTable[] = {
      {"abs"},
      {"acos"},
      {"acosh"},
      {"asin"},
      {"asinh"},
      {"atan"},
      {"atanh"},
      {"ceil"},
      {"celu"},
      {"cos"},
      {"cosh"},
      {"elu"},
      {"erf"},
      {"exp"},
      {"expm1"},
      {"floor"},
      {"gelu"},
      {"hardshrink", "hard_shrink"},
      {"hardsigmoid", "hard_sigmoid"},
      {"hardswish", "hard_swish"},
      {"hardtanh", "brelu"},
      {"leaky_relu", "leaky_relu", "X", "negative_slope alpha"},
      {"log"},
      {"log10"},
      {"log1p"},
      {"log2"},
      {"logit"},
      {"logsigmoid"},
      {"maxout"},
      {"mish", "mish", "X", "lambda threshold"},
      {"prelu", "prelu", "X Alpha"},
      {"reciprocal"},
      {"relu"},
      {"relu6"},
      {"round"},
      {"rrelu"},
      {"rsqrt"},
      {"selu"},
      {"sigmoid"},
      {"sign"},
      {"silu"},
      {"sin"},
      {"sinh"},
      {"softplus"},
      {"softshrink", "softshrink", "X", "threshold lambda"},
      {"softsign"},
      {"sqrt"},
      {"square"},
      {"stanh"},
      {"swiglu", "swiglu", "x y", "", "out"},
      {"swish"},
      {"tan"},
      {"tanh"},
      {"tanh_shrink"},
      {"thresholded_relu"},
      {"trunc"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
