#include "formats/onnx/converters.h"
#include "formats/onnx/tensor_proto.h"

namespace proa::core::onnx {
namespace {

void ApplyUnary(Site& op, GraphBuilder& b, const Unary& unary) {
  op.SetOutput(b.Apply(unary, {op.Input(0)}));
}

template <Unary::Fn kFn>
void ConvertUnary(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, {kFn});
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
  const Value base = op.Input(0);
  const Value exponent = op.Input(1);
  // The exponent may have another dtype, and must keep its fraction.
  const DType dtype =
      IsInteger(base.dtype()) && IsFloat(exponent.dtype()) ? DType::kFloat64 : base.dtype();
  const Value power = b.Apply(Binary{Binary::Fn::kPow}, {compose::CastTo(b, base, dtype),
                                                         compose::CastTo(b, exponent, dtype)});
  op.SetOutput(compose::CastTo(b, power, base.dtype()));
}

void ConvertAbs(Site& op, GraphBuilder& b) { op.SetOutput(idioms::Abs(b, op.Input(0))); }
void ConvertNeg(Site& op, GraphBuilder& b) { op.SetOutput(idioms::Times(b, op.Input(0), -1)); }

void ConvertReciprocal(Site& op, GraphBuilder& b) {
  op.SetOutput(idioms::Reciprocal(b, op.Input(0)));
}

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

void ConvertSwish(Site& op, GraphBuilder& b) {
  ApplyUnary(op, b, {.fn = Unary::Fn::kSwish, .scale = op.Float("alpha", 1)});
}

void ConvertGelu(Site& op, GraphBuilder& b) {
  const bool exact = op.Choice("approximate", {"none", "tanh"}) == "none";
  ApplyUnary(op, b, {exact ? Unary::Fn::kGelu : Unary::Fn::kGeluTanh});
}

void CastInput(Site& op, GraphBuilder& b, DType dtype) {
  op.Ignore({"saturate", "round_mode"});  // They concern only 8-bit floats.
  op.SetOutput(compose::CastTo(b, op.Input(0), dtype));
}

void ConvertCast(Site& op, GraphBuilder& b) { CastInput(op, b, ElementType(op.Int("to"))); }
void ConvertCastLike(Site& op, GraphBuilder& b) { CastInput(op, b, op.Input(1).dtype()); }
void ConvertIdentity(Site& op, GraphBuilder&) { op.SetOutput(op.Input(0)); }

void ConvertDropout(Site& op, GraphBuilder&) {
  op.Ignore({"ratio", "seed"});
  op.IgnoreInput(1);
  const Value training = op.Optional(2);
  Require<UnsupportedError>(!training || training.scalar() == 0, "training_mode is not supported");
  op.SetOutput(op.Input(0));
}

}  // namespace

Family ElementwiseConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"Abs", ConvertAbs},
      {"Add", ConvertBinary<Binary::Fn::kAdd>},
      {"Cast", ConvertCast},
      {"CastLike", ConvertCastLike},
      {"Ceil", ConvertUnary<Unary::Fn::kCeil>},
      {"Clip", ConvertClip},
      {"Div", ConvertBinary<Binary::Fn::kDiv>},
      {"Dropout", ConvertDropout},
      {"Erf", ConvertUnary<Unary::Fn::kErf>},
      {"Exp", ConvertUnary<Unary::Fn::kExp>},
      {"Floor", ConvertUnary<Unary::Fn::kFloor>},
      {"Gelu", ConvertGelu},
      {"HardSigmoid", ConvertHardSigmoid},
      {"HardSwish", ConvertHardSwish},
      {"Identity", ConvertIdentity},
      {"LeakyRelu", ConvertLeakyRelu},
      {"Log", ConvertUnary<Unary::Fn::kLog>},
      {"Max", ConvertVariadic<Binary::Fn::kMax>},
      {"Mean", ConvertMean},
      {"Min", ConvertVariadic<Binary::Fn::kMin>},
      {"Mul", ConvertBinary<Binary::Fn::kMul>},
      {"Neg", ConvertNeg},
      {"PRelu", ConvertBinary<Binary::Fn::kPRelu>},
      {"Pow", ConvertPow},
      {"Reciprocal", ConvertReciprocal},
      {"Relu", ConvertRelu},
      {"Sigmoid", ConvertUnary<Unary::Fn::kSigmoid>},
      {"Sqrt", ConvertUnary<Unary::Fn::kSqrt>},
      {"Sub", ConvertBinary<Binary::Fn::kSub>},
      {"Sum", ConvertVariadic<Binary::Fn::kAdd>},
      {"Swish", ConvertSwish},
      {"Tanh", ConvertUnary<Unary::Fn::kTanh>},
  };
  return kTable;
}

}  // namespace proa::core::onnx
