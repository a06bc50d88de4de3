#include "formats/paddle/converters.h"
#include "formats/paddle/operands.h"

// Arithmetic, casts and copies.

namespace proa::core::paddle {
namespace {

using Fn = Binary::Fn;

template <Fn kFn>
void ConvertBinary(Site& op, GraphBuilder& b) {
  const auto [x, y] = AlignedOperands(op, b);
  op.SetOutput(b.Apply(Binary{kFn}, {x, y}));
}

void ConvertTruncatedDivision(Site& op, GraphBuilder& b) {
  op.SetOutput(
      compose::Mapped(b, Unary::Fn::kTrunc, compose::Div(b, op.Input("X"), op.Input("Y"))));
}

/// A NaN loses to a number.
template <Fn kFn>
void ConvertExtremeNumber(Site& op, GraphBuilder& b) {
  const auto [x, y] = AlignedOperands(op, b);
  const auto or_else = [&](Value value, Value other) {
    return compose::Select(b, compose::IsNaN(b, value), other, value);
  };
  op.SetOutput(b.Apply(Binary{kFn}, {or_else(x, y), or_else(y, x)}));
}

void ConvertHeaviside(Site& op, GraphBuilder& b) {
  const auto [x, at_zero] = AlignedOperands(op, b);
  const Value step =
      compose::CastTo(b, compose::Compared(b, Compare::Fn::kGreater, x, 0), x.dtype());
  op.SetOutput(compose::Select(b, compose::Compared(b, Compare::Fn::kEqual, x, 0), at_zero, step));
}

void ConvertAtan2(Site& op, GraphBuilder& b) {
  const auto real = [&](Value x) {
    return IsInteger(x.dtype()) ? compose::CastTo(b, x, DType::kFloat64) : x;
  };
  op.SetOutput(b.Apply(Binary{Fn::kAtan2}, {real(op.Input("X1")), real(op.Input("X2"))}));
}

void ConvertLerp(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const Value span = compose::Sub(b, op.Input("Y"), x);
  op.SetOutput(compose::Add(b, x, compose::Mul(b, op.Input("Weight"), span)));
}

void ConvertSum(Site& op, GraphBuilder& b) {
  op.SetOutput(idioms::Accumulated(b, Fn::kAdd, op.Inputs("X")));
}

void ConvertPow(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) {
    const Value exponent = op.Number("factor", x.dtype(), {"FactorTensor"});
    return exponent ? b.Apply(Binary{Fn::kPow}, {x, exponent}) : x;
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
    const Value bias = op.Number("bias", x.dtype(), {"BiasTensor"});
    const auto scaled = [&](Value value) {
      return !scale || scale.scalar() == 1 ? value : compose::Mul(b, value, scale);
    };
    const auto shifted = [&](Value value) {
      return !bias || bias.scalar() == 0 ? value : compose::Add(b, value, bias);
    };
    return op.Flag("bias_after_scale", true) ? shifted(scaled(x)) : scaled(shifted(x));
  });
}

void ConvertIncrement(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) { return idioms::Plus(b, x, op.Double("step", 1)); });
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
  op.Ignore({"dst_place_type"});
  op.MapElements([](Value x) { return x; });
}

/// Passes its operand on, and prints nothing.
void ConvertPrint(Site& op, GraphBuilder&) {
  op.Ignore({"first_n", "is_forward", "message", "print_phase", "print_tensor_layout",
             "print_tensor_lod", "print_tensor_name", "print_tensor_shape", "print_tensor_type",
             "summarize"});
  op.SetOutput(op.Input("In"));
}

}  // namespace

Family ElementwiseConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"assign", ConvertAssign},
      {"atan2", ConvertAtan2},
      {"cast", ConvertCast},
      {"clip", ConvertClip},
      {"dropout", ConvertDropout},
      {"elementwise_add", ConvertBinary<Fn::kAdd>},
      {"elementwise_div", ConvertBinary<Fn::kDiv>},
      {"elementwise_floordiv", ConvertBinary<Fn::kFloorDiv>},
      {"elementwise_fmax", ConvertExtremeNumber<Fn::kMax>},
      {"elementwise_fmin", ConvertExtremeNumber<Fn::kMin>},
      {"elementwise_heaviside", ConvertHeaviside},
      {"elementwise_max", ConvertBinary<Fn::kMax>},
      {"elementwise_min", ConvertBinary<Fn::kMin>},
      {"elementwise_mod", ConvertBinary<Fn::kMod>},
      {"elementwise_mul", ConvertBinary<Fn::kMul>},
      {"elementwise_pow", ConvertBinary<Fn::kPow>},
      {"elementwise_sub", ConvertBinary<Fn::kSub>},
      {"increment", ConvertIncrement},
      {"lerp", ConvertLerp},
      {"memcpy", ConvertAssign},
      {"memcpy_d2h", ConvertAssign},
      {"pow", ConvertPow},
      {"print", ConvertPrint},
      {"scale", ConvertScale},
      {"share_data", ConvertAssign},
      {"sum", ConvertSum},
      {"trunc_divide", ConvertTruncatedDivision},
  };
  return kTable;
}

Signatures ElementwiseSignatures() {
  static constexpr PirSignature kTable[] = {
      {"add", "elementwise_add", "X Y"},
      {"add_n", "sum"},
      {"assign"},
      {"atan2", "atan2", "X1 X2"},
      {"cast", "cast", "X", "dtype out_dtype"},
      {"clip", "clip", "X Min Max"},
      {"divide", "elementwise_div", "X Y"},
      {"dropout", "dropout", "X Seed dropout_prob", "mode dropout_implementation p dropout_prob",
       "Out Mask"},
      {"elementwise_pow", "elementwise_pow", "X Y"},
      {"floor_divide", "elementwise_floordiv", "X Y"},
      {"fmax", "elementwise_fmax", "X Y"},
      {"fmin", "elementwise_fmin", "X Y"},
      {"heaviside", "elementwise_heaviside", "X Y"},
      {"increment", "increment", "X", "value step"},
      {"lerp", "lerp", "X Y Weight"},
      {"maximum", "elementwise_max", "X Y"},
      {"memcpy"},
      {"memcpy_d2h"},
      {"minimum", "elementwise_min", "X Y"},
      {"multiply", "elementwise_mul", "X Y"},
      {"pow", "pow", "X", "y factor"},
      {"print", "print", "In"},
      {"remainder", "elementwise_mod", "X Y"},
      {"scale", "scale", "X scale"},
      {"share_data"},
      {"subtract", "elementwise_sub", "X Y"},
      {"trunc_divide", "trunc_divide", "X Y"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
