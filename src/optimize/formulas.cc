#include "optimize/formulas.h"

#include <algorithm>
#include <cmath>

namespace proa::core {
namespace {

bool IsFloatConstant(Value value) {
  return value.constant() != nullptr && value.dtype() == DType::kFloat32;
}

bool IsNumber(Value value) { return IsFloatConstant(value) && value.constant()->size() == 1; }

}  // namespace

Pattern AnyConstant() { return Pattern(IsFloatConstant); }

Pattern AnyNumber() { return Pattern(IsNumber); }

Pattern Number(double value) {
  return Pattern([value](Value constant) {
    return IsNumber(constant) && std::abs(NumberIn(constant) - value) <= 1e-6 * std::abs(value);
  });
}

Pattern Applied(Unary::Fn fn, const Pattern& x) {
  return Pattern::Of<Unary>({x}, [fn](const Unary& op) { return op.fn == fn; });
}

Pattern Applied(Binary::Fn fn, const Pattern& a, const Pattern& b) {
  return Pattern::Of<Binary>(
      {a, b}, [fn](const Binary& op) { return op.fn == fn; },
      Binary{fn}.IsCommutative() ? Pattern::Order::kAny : Pattern::Order::kFixed);
}

float NumberIn(Value constant) { return constant.constant()->values<float>()[0]; }

std::optional<ScalarAffine> AsScalarAffine(Value value) {
  const Binary* op = ProducedBy<Binary>(value);
  if (op == nullptr) return std::nullopt;
  const bool number_first = IsNumber(OperandOf(value, 0));
  const Value number = OperandOf(value, number_first ? 0 : 1);
  ScalarAffine map = {OperandOf(value, number_first ? 1 : 0)};
  if (!IsNumber(number) || number.rank() > map.x.rank()) return std::nullopt;

  const float c = NumberIn(number);
  if (op->fn == Binary::Fn::kAdd) {
    map.shift = c;
  } else if (op->fn == Binary::Fn::kSub) {
    map.scale = number_first ? -1 : 1;
    map.shift = number_first ? c : -c;
  } else if (op->fn == Binary::Fn::kMul) {
    map.scale = c;
  } else if (op->fn == Binary::Fn::kDiv && !number_first) {
    map.scale = 1 / c;
  } else {
    return std::nullopt;
  }
  if (!std::isnormal(map.scale) || !std::isfinite(map.shift)) return std::nullopt;
  return map;
}

bool IsPerChannel(Value operand, Value x) {
  if (!IsFloatConstant(operand) || operand.rank() > x.rank()) return false;
  const std::span<const float> values = operand.constant()->values<float>();
  const int64_t count = std::ssize(values);
  return (count == 1 || (operand.dim(-1) == count && x.dim(-1) == count)) &&
         std::ranges::all_of(values, [](float element) { return std::isfinite(element); });
}

}  // namespace proa::core
