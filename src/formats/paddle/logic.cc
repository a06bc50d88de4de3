#include "formats/paddle/converters.h"
#include "formats/paddle/operands.h"

// Operators that make, combine or follow booleans, and those on the bits of integers.

namespace proa::core::paddle {
namespace {

using Fn = Compare::Fn;

Value Truth(GraphBuilder& b, Value x) { return compose::CastTo(b, x, DType::kBool); }

Value AllTrue(GraphBuilder& b, Value x) {
  return compose::All(b, x, idioms::AxisRange(0, x.rank()), false);
}

Value IsFinite(GraphBuilder& b, Value x) {
  return compose::Not(b, compose::Or(b, compose::IsNaN(b, x), compose::IsInf(b, x)));
}

template <Fn kFn>
void ConvertComparison(Site& op, GraphBuilder& b) {
  const auto [x, y] = AlignedOperands(op, b);
  op.SetOutput(compose::Compared(b, kFn, x, y));
}

template <Value (*kFunction)(GraphBuilder&, Value)>
void ConvertUnary(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) { return kFunction(b, x); });
}

template <Binary::Fn kFn>
void ConvertLogical(Site& op, GraphBuilder& b) {
  op.SetOutput(b.Apply(Binary{kFn}, {Truth(b, op.Input("X")), Truth(b, op.Input("Y"))}));
}

void ConvertLogicalNot(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) { return compose::Not(b, Truth(b, x)); });
}

template <Binary::Fn kFn>
void ConvertBitwise(Site& op, GraphBuilder& b) {
  op.SetOutput(b.Apply(Binary{kFn}, {op.Input("X"), op.Input("Y")}));
}

template <Binary::Fn kFn>
void ConvertShift(Site& op, GraphBuilder& b) {
  // Only a shift to the right has two ways to fill the bits that it frees.
  kFn == Binary::Fn::kShiftRight ? op.Expect("is_arithmetic", 1) : op.Ignore({"is_arithmetic"});
  op.SetOutput("out", b.Apply(Binary{kFn}, {op.Input("x"), op.Input("y")}));
}

/// Tensors of different shapes are unequal.
void ConvertEqualAll(Site& op, GraphBuilder& b) {
  Value x = op.Input("X");
  Value y = op.Input("Y");
  if (x.rank() != y.rank()) return op.SetOutput(b.Scalar(0, DType::kBool));
  const Value same_shape =
      AllTrue(b, compose::Compared(b, Fn::kEqual, b.FromSizes(x.shape()), b.FromSizes(y.shape())));
  Slice shared;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    shared.axes.push_back({0, Min(x.dim(axis), y.dim(axis))});
  }
  const Value same = compose::Compared(b, Fn::kEqual, b.Apply(shared, {x}), b.Apply(shared, {y}));
  op.SetOutput(compose::And(b, same_shape, AllTrue(b, same)));
}

/// |x - y| <= atol + rtol * |y|
Value IsClose(Site& op, GraphBuilder& b) {
  const Value x = compose::CastTo(b, op.Input("Input"), DType::kFloat64);
  const Value y = compose::CastTo(b, op.Input("Other"), DType::kFloat64);
  const auto tolerance = [&](std::string_view slot, std::string_view name) {
    if (op.Optional(slot)) return op.Number(name, DType::kFloat64, {slot});
    return SpelledNumber(b, op.Text(name), DType::kFloat64);
  };
  const Value relative = compose::Mul(b, tolerance("Rtol", "rtol"), idioms::Abs(b, y));
  const Value limit = compose::Add(b, tolerance("Atol", "atol"), relative);
  const Value distance = idioms::Abs(b, compose::Sub(b, x, y));
  const Value close = compose::Or(b, compose::Compared(b, Fn::kEqual, x, y),
                                  compose::Compared(b, Fn::kLessOrEqual, distance, limit));
  if (!op.Flag("equal_nan")) return close;
  return compose::Or(b, close, compose::And(b, compose::IsNaN(b, x), compose::IsNaN(b, y)));
}

void ConvertIsClose(Site& op, GraphBuilder& b) { op.SetOutput(IsClose(op, b)); }
void ConvertAllClose(Site& op, GraphBuilder& b) { op.SetOutput(AllTrue(b, IsClose(op, b))); }

void ConvertIsEmpty(Site& op, GraphBuilder& b) {
  const Value count = b.FromSizes({Product(op.Input("X").shape())}, DType::kInt64, Shape());
  op.SetOutput(compose::Compared(b, Fn::kEqual, count, 0));
}

void ConvertWhere(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Select(b, op.Input("Condition"), op.Input("X"), op.Input("Y")));
}

void ConvertMaskedFill(Site& op, GraphBuilder& b) {
  const Value x = op.Input("x");
  const Value value = compose::CastTo(b, op.Input("value"), x.dtype());
  op.SetOutput("out", compose::Select(b, op.Input("mask"), value, x));
}

/// Python's `assert` on a tensor. It becomes a constraint, which refuses the run if it fails.
void ConvertAssert(Site& op, GraphBuilder& b) {
  op.Ignore({"summarize"});
  op.IgnoreInput("Data");
  const Value holds = compose::CastTo(b, AllTrue(b, op.Input("Cond")), DType::kInt64);
  b.sizes().RequireEqual(b.ToSizes(holds)[0], 1, "the condition that the model asserts");
}

}  // namespace

Family LogicConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"allclose", ConvertAllClose},
      {"assert", ConvertAssert},
      {"bitwise_and", ConvertBitwise<Binary::Fn::kAnd>},
      {"bitwise_left_shift", ConvertShift<Binary::Fn::kShiftLeft>},
      {"bitwise_not", ConvertUnary<compose::Not>},
      {"bitwise_or", ConvertBitwise<Binary::Fn::kOr>},
      {"bitwise_right_shift", ConvertShift<Binary::Fn::kShiftRight>},
      {"bitwise_xor", ConvertBitwise<Binary::Fn::kXor>},
      {"equal", ConvertComparison<Fn::kEqual>},
      {"equal_all", ConvertEqualAll},
      {"greater_equal", ConvertComparison<Fn::kGreaterOrEqual>},
      {"greater_than", ConvertComparison<Fn::kGreater>},
      {"is_empty", ConvertIsEmpty},
      {"isclose", ConvertIsClose},
      {"isfinite_v2", ConvertUnary<IsFinite>},
      {"isinf_v2", ConvertUnary<compose::IsInf>},
      {"isnan_v2", ConvertUnary<compose::IsNaN>},
      {"less_equal", ConvertComparison<Fn::kLessOrEqual>},
      {"less_than", ConvertComparison<Fn::kLess>},
      {"logical_and", ConvertLogical<Binary::Fn::kAnd>},
      {"logical_not", ConvertLogicalNot},
      {"logical_or", ConvertLogical<Binary::Fn::kOr>},
      {"logical_xor", ConvertLogical<Binary::Fn::kXor>},
      {"masked_fill", ConvertMaskedFill},
      {"not_equal", ConvertComparison<Fn::kNotEqual>},
      {"where", ConvertWhere},
  };
  return kTable;
}

Signatures LogicSignatures() {
  static constexpr PirSignature kTable[] = {
      {"allclose", "allclose", "Input Other Rtol Atol"},
      {"assert", "assert", "Cond Data"},
      {"bitwise_and", "bitwise_and", "X Y"},
      {"bitwise_left_shift", "bitwise_left_shift", "x y", "", "out"},
      {"bitwise_not"},
      {"bitwise_or", "bitwise_or", "X Y"},
      {"bitwise_right_shift", "bitwise_right_shift", "x y", "", "out"},
      {"bitwise_xor", "bitwise_xor", "X Y"},
      {"equal", "equal", "X Y"},
      {"equal_all", "equal_all", "X Y"},
      {"greater_equal", "greater_equal", "X Y"},
      {"greater_than", "greater_than", "X Y"},
      {"is_empty"},
      {"isclose", "isclose", "Input Other Rtol Atol"},
      {"isfinite", "isfinite_v2"},
      {"isinf", "isinf_v2"},
      {"isnan", "isnan_v2"},
      {"less_equal", "less_equal", "X Y"},
      {"less_than", "less_than", "X Y"},
      {"logical_and", "logical_and", "X Y"},
      {"logical_not"},
      {"logical_or", "logical_or", "X Y"},
      {"logical_xor", "logical_xor", "X Y"},
      {"masked_fill", "masked_fill", "x mask value", "", "out"},
      {"not_equal", "not_equal", "X Y"},
      {"where", "where", "Condition X Y"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
