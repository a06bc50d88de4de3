#include <cmath>

#include "formats/onnx/converters.h"
#include "formats/onnx/tensor_proto.h"

namespace proa::core::onnx {
namespace {

void ApplyUnary(Site& op, GraphBuilder& b, const Unary& unary) {
  op.SetOutput(b.Apply(unary, {op.Input(0)}));
}

template <Unary::Fn kFn>
void ConvertUnary(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Mapped(b, kFn, op.Input(0)));
}

template <Value (*kFunction)(GraphBuilder&, Value)>
void ConvertComposed(Site& op, GraphBuilder& b) {
  op.SetOutput(kFunction(b, op.Input(0)));
}

template <Compare::Fn kFn>
void ConvertCompare(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Compared(b, kFn, op.Input(0), op.Input(1)));
}

template <Binary::Fn kFn>
void ConvertBinary(Site& op, GraphBuilder& b) {
  op.SetOutput(b.Apply(Binary{kFn}, {op.Input(0), op.Input(1)}));
}

template <Binary::Fn kFn>
void ConvertVariadic(Site& op, GraphBuilder& b) {
  op.SetOutput(idioms::Accumulated(b, kFn, op.AllInputs()));
}

void ConvertMean(Site& op, GraphBuilder& b) {
  const Values terms = op.AllInputs();
  const Value sum = idioms::Accumulated(b, Binary::Fn::kAdd, terms);
  op.SetOutput(compose::Div(b, sum, b.Scalar(static_cast<double>(terms.size()), sum.dtype())));
}

void ConvertPow(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Power(b, op.Input(0), op.Input(1)));
}

void ConvertMod(Site& op, GraphBuilder& b) {
  op.Flag("fmod") ? ConvertBinary<Binary::Fn::kRemainder>(op, b)
                  : ConvertBinary<Binary::Fn::kMod>(op, b);
}

void ConvertBitShift(Site& op, GraphBuilder& b) {
  Require(op.Has("direction"), "attribute 'direction' is missing");
  op.Choice("direction", {"LEFT", "RIGHT"}) == "LEFT"
      ? ConvertBinary<Binary::Fn::kShiftLeft>(op, b)
      : ConvertBinary<Binary::Fn::kShiftRight>(op, b);
}

void ConvertWhere(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Select(b, op.Input(0), op.Input(1), op.Input(2)));
}

void ConvertIsInf(Site& op, GraphBuilder& b) {
  const auto equals = [&](std::string_view detects, double infinity) {
    // Nothing equals a NaN.
    return compose::Compared(b, Compare::Fn::kEqual, op.Input(0),
                             op.Flag(detects, true) ? infinity : NAN);
  };
  const Value positive = equals("detect_positive", INFINITY);
  op.SetOutput(compose::Or(b, positive, equals("detect_negative", -INFINITY)));
}

void ConvertNeg(Site& op, GraphBuilder& b) { op.SetOutput(idioms::Times(b, op.Input(0), -1)); }

void ConvertRelu(Site& op, GraphBuilder& b) {
  op.SetOutput(idioms::Clipped(b, op.Input(0), b.Scalar(0), {}));
}

void ConvertClip(Site& op, GraphBuilder& b) {
  const auto bound = [&](std::string_view name, size_t index) {
    return op.Has(name) ? b.Scalar(op.Float(name)) : op.Optional(index);
  };
  op.SetOutput(idioms::Clipped(b, op.Input(0), bound("min", 1), bound("max", 2)));
}

void ConvertLeakyRelu(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, {.fn = Unary::Fn::kLeakyRelu, .scale = op.Float("alpha", 0.01F)});
}

void ConvertHardSigmoid(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, Unary::HardSigmoid(op.Float("alpha", 0.2F), op.Float("beta", 0.5F)));
}

void ConvertHardSwish(Site& op, GraphBuilder& b) { ApplyUnary(op, b, Unary::HardSwish()); }

void ConvertElu(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Elu(b, op.Input(0), op.Float("alpha", 1)));
}

void ConvertCelu(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Celu(b, op.Input(0), op.Float("alpha", 1)));
}

void ConvertSelu(Site& op, GraphBuilder& b) {
  op.SetOutput(
      compose::Selu(b, op.Input(0), op.Float("alpha", 1.6732632F), op.Float("gamma", 1.050701F)));
}

void ConvertShrink(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Shrink(b, op.Input(0), op.Float("lambd", 0.5F), op.Float("bias", 0)));
}

void ConvertThresholdedRelu(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Thresholded(b, op.Input(0), op.Float("alpha", 1)));
}

Unary SwishOf(Site& op) { return {.fn = Unary::Fn::kSwish, .scale = op.Float("alpha", 1)}; }

Unary GeluOf(Site& op) {
  const bool exact = op.Choice("approximate", {"none", "tanh"}) == "none";
  return {exact ? Unary::Fn::kGelu : Unary::Fn::kGeluTanh};
}

template <Unary (*kActivationOf)(Site&)>
void ConvertActivation(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, kActivationOf(op));
}

template <Unary (*kActivationOf)(Site&)>
void ConvertGatedUnit(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Mul(b, b.Apply(kActivationOf(op), {op.Input(0)}), op.Input(1)));
}

void CastInput(Site& op, GraphBuilder& b, DType dtype) {
  op.Ignore({"saturate", "round_mode"});  // They concern only 8-bit floats.
  op.SetOutput(compose::CastTo(b, op.Input(0), dtype));
}

void ConvertCast(Site& op, GraphBuilder& b) { CastInput(op, b, ElementType(op.Int("to"))); }
void ConvertCastLike(Site& op, GraphBuilder& b) { CastInput(op, b, op.Input(1).dtype()); }
void ConvertBitCast(Site& op, GraphBuilder& b) {
  op.SetOutput(b.Apply(BitCast{ElementType(op.Int("to"))}, {op.Input(0)}));
}

void ConvertIdentity(Site& op, GraphBuilder&) { op.SetOutput(op.Input(0)); }

void ConvertDropout(Site& op, GraphBuilder& b) {
  op.Ignore({"ratio", "seed"});
  const Value x = op.Input(0);
  const Value ratio = op.Optional(1);
  const Value training = op.Optional(2);
  Require<UnsupportedError>(!training || training.scalar() == 0 || (ratio && ratio.scalar() == 0),
                            "training_mode is not supported");
  op.SetOutput(x);
  if (op.outputs().size() > 1) {
    op.SetOutput(1, compose::Fill(b, x.shape(), 1, op.opset() < 10 ? x.dtype() : DType::kBool));
  }
}

}  // namespace

Family ElementwiseConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"Abs", ConvertUnary<Unary::Fn::kAbs>},
      {"Acos", ConvertUnary<Unary::Fn::kAcos>},
      {"Acosh", ConvertUnary<Unary::Fn::kAcosh>},
      {"Add", ConvertBinary<Binary::Fn::kAdd>},
      {"And", ConvertBinary<Binary::Fn::kAnd>},
      {"Asin", ConvertUnary<Unary::Fn::kAsin>},
      {"Asinh", ConvertUnary<Unary::Fn::kAsinh>},
      {"Atan", ConvertUnary<Unary::Fn::kAtan>},
      {"Atanh", ConvertUnary<Unary::Fn::kAtanh>},
      {"BitCast", ConvertBitCast},
      {"BitShift", ConvertBitShift},
      {"BitwiseAnd", ConvertBinary<Binary::Fn::kAnd>},
      {"BitwiseNot", ConvertComposed<compose::Not>},
      {"BitwiseOr", ConvertBinary<Binary::Fn::kOr>},
      {"BitwiseXor", ConvertBinary<Binary::Fn::kXor>},
      {"Cast", ConvertCast},
      {"CastLike", ConvertCastLike},
      {"Ceil", ConvertUnary<Unary::Fn::kCeil>},
      {"Celu", ConvertCelu},
      {"Clip", ConvertClip},
      {"Cos", ConvertUnary<Unary::Fn::kCos>},
      {"Cosh", ConvertUnary<Unary::Fn::kCosh>},
      {"Div", ConvertBinary<Binary::Fn::kDiv>},
      {"Dropout", ConvertDropout},
      {"Elu", ConvertElu},
      {"Equal", ConvertCompare<Compare::Fn::kEqual>},
      {"Erf", ConvertUnary<Unary::Fn::kErf>},
      {"Exp", ConvertUnary<Unary::Fn::kExp>},
      {"Expm1", ConvertUnary<Unary::Fn::kExpm1>},
      {"Floor", ConvertUnary<Unary::Fn::kFloor>},
      {"GeGLU", ConvertGatedUnit<GeluOf>},
      {"Gelu", ConvertActivation<GeluOf>},
      {"Greater", ConvertCompare<Compare::Fn::kGreater>},
      {"GreaterOrEqual", ConvertCompare<Compare::Fn::kGreaterOrEqual>},
      {"HardSigmoid", ConvertHardSigmoid},
      {"HardSwish", ConvertHardSwish},
      {"Identity", ConvertIdentity},
      {"IsInf", ConvertIsInf},
      {"IsNaN", ConvertComposed<compose::IsNaN>},
      {"LeakyRelu", ConvertLeakyRelu},
      {"Less", ConvertCompare<Compare::Fn::kLess>},
      {"LessOrEqual", ConvertCompare<Compare::Fn::kLessOrEqual>},
      {"Log", ConvertUnary<Unary::Fn::kLog>},
      {"Log1p", ConvertUnary<Unary::Fn::kLog1p>},
      {"Max", ConvertVariadic<Binary::Fn::kMax>},
      {"Mean", ConvertMean},
      {"Min", ConvertVariadic<Binary::Fn::kMin>},
      {"Mish", ConvertComposed<compose::Mish>},
      {"Mod", ConvertMod},
      {"Mul", ConvertBinary<Binary::Fn::kMul>},
      {"Neg", ConvertNeg},
      {"Not", ConvertComposed<compose::Not>},
      {"Or", ConvertBinary<Binary::Fn::kOr>},
      {"PRelu", ConvertBinary<Binary::Fn::kPRelu>},
      {"Pow", ConvertPow},
      {"Reciprocal", ConvertComposed<idioms::Reciprocal>},
      {"Relu", ConvertRelu},
      {"Round", ConvertUnary<Unary::Fn::kRound>},
      {"Selu", ConvertSelu},
      {"Shrink", ConvertShrink},
      {"Sigmoid", ConvertUnary<Unary::Fn::kSigmoid>},
      {"Sign", ConvertUnary<Unary::Fn::kSign>},
      {"Sin", ConvertUnary<Unary::Fn::kSin>},
      {"Sinh", ConvertUnary<Unary::Fn::kSinh>},
      {"Softplus", ConvertUnary<Unary::Fn::kSoftplus>},
      {"Softsign", ConvertComposed<compose::Softsign>},
      {"Sqrt", ConvertUnary<Unary::Fn::kSqrt>},
      {"Sub", ConvertBinary<Binary::Fn::kSub>},
      {"Sum", ConvertVariadic<Binary::Fn::kAdd>},
      {"SwiGLU", ConvertGatedUnit<SwishOf>},
      {"Swish", ConvertActivation<SwishOf>},
      {"Tan", ConvertUnary<Unary::Fn::kTan>},
      {"Tanh", ConvertUnary<Unary::Fn::kTanh>},
      {"ThresholdedRelu", ConvertThresholdedRelu},
      {"Where", ConvertWhere},
      {"Xor", ConvertBinary<Binary::Fn::kXor>},
  };
  return kTable;
}

}  // namespace proa::core::onnx
