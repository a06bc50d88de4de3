#include "ops/compose_quantization.h"

#include <algorithm>

#include "ops/compose_math.h"
#include "tensor/elements.h"

namespace proa::core::compose {
namespace {

constexpr int64_t kLargestLevel = 255;
/// The sum of sizes up to which weights give a sum that float32 holds exactly, at every step.
constexpr double kExactWeight = 0x1p24 / kLargestLevel;

bool IsZero(Value numbers) {
  return numbers.constant() != nullptr &&
         std::ranges::all_of(numbers.constant()->values<float>(), [](float x) { return x == 0; });
}

}  // namespace

Quantizer Quantizer::For(DType dtype) {
  switch (dtype) {
    case DType::kInt8: return {INT8_MIN, INT8_MAX};
    case DType::kUInt8: return {0, UINT8_MAX};
    case DType::kInt16: return {INT16_MIN, INT16_MAX};
    case DType::kUInt16: return {0, UINT16_MAX};
    default: Fail<UnsupportedError>("quantizing to {} is not supported", dtype);
  }
}

Value NearestLevels(GraphBuilder& b, Value x, const Quantizer& quantizer, Value zero_point) {
  Value levels = b.Apply(Unary{quantizer.rounding}, {x});
  if (zero_point && !IsZero(zero_point)) levels = Add(b, levels, zero_point);
  return b.Apply(Unary::Clip(quantizer.lowest, quantizer.highest), {levels});
}

Value LevelsAs(GraphBuilder& b, Value levels, DType dtype) {
  return b.Apply(Cast{.to = dtype, .optional = true}, {levels});
}

Value LevelsOf(GraphBuilder& b, Value integers, Value zero_point) {
  const Value levels = CastTo(b, integers, DType::kFloat32);
  if (!zero_point) return levels;
  zero_point = CastTo(b, zero_point, DType::kFloat32);
  return IsZero(zero_point) ? levels : Sub(b, levels, zero_point);
}

Value PerTensorOrAxis(GraphBuilder& b, Value numbers, Value x, int64_t axis) {
  if (!numbers) return {};
  numbers = Reshaped(b, numbers, {Product(numbers.shape())});
  if (numbers.dim(0) == 1) return Reshaped(b, numbers, {});
  b.sizes().RequireEqual(numbers.dim(0), x.dim(axis), "the number of scales or zero points");
  return AlignToAxis(b, numbers, NormalizeAxis(axis, x.rank()), x.rank());
}

Value PerTensorOrAxis(GraphBuilder& b, const std::vector<double>& numbers, Value x, int64_t axis) {
  const Tensor list = Converted(TensorOf(numbers, {std::ssize(numbers)}), DType::kFloat32);
  return PerTensorOrAxis(b, b.Constant(list), x, axis);
}

Value ExactSums(GraphBuilder& b, Value weights, const std::vector<int64_t>& summed_axes,
                FunctionRef<Value(Value)> product) {
  double terms = 1;
  for (const int64_t axis : summed_axes) terms *= weights.dim(axis).constant().value();
  Require<UnsupportedError>(terms <= kExactWeight, "a sum of {} integers is too long", terms);
  double heaviest = terms * kLargestLevel;
  if (weights.constant() != nullptr && weights.constant()->size() > 0) {
    const Value sums =
        Reduced(b, Mapped(b, Unary::Fn::kAbs, weights), Reduce::Fn::kSum, summed_axes, true);
    heaviest = std::ranges::max(sums.constant()->values<float>());
  }
  if (heaviest <= kExactWeight) return LevelsAs(b, product(weights), DType::kInt32);

  // Otherwise the weights are split into signed digits, each small enough.
  const int64_t base = 2 * static_cast<int64_t>(kExactWeight / terms) + 1;
  Value total;
  for (int64_t place = 1; place <= 2 * kLargestLevel; place *= base) {
    const Value higher = Mapped(b, Unary::Fn::kRound, Div(b, weights, b.Scalar(base)));
    const Value digit = Sub(b, weights, Mul(b, higher, b.Scalar(base)));
    const Value part = CastTo(b, product(digit), DType::kInt32);
    total = total ? Add(b, total, Mul(b, part, b.Scalar(place, DType::kInt32))) : part;
    weights = higher;
  }
  return total;
}

}  // namespace proa::core::compose
