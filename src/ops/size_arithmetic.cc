#include "ops/size_arithmetic.h"

#include <algorithm>
#include <numeric>

#include "ops/builder.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reductions.h"
#include "ops/sizes.h"

namespace proa::core {
namespace {

// A boolean is a Dim that is 0 or 1.
Dim IsPositive(const Dim& a) { return IfPositive(a, 1, 0); }
Dim Differs(const Dim& a, const Dim& b) { return IsPositive(a - b) + IsPositive(b - a); }

std::optional<Dim> Combine(Binary::Fn fn, const Dim& a, const Dim& b) {
  using enum Binary::Fn;
  const bool divides = fn == kDiv || fn == kFloorDiv || fn == kMod || fn == kRemainder;
  if (divides && b.lower() < 1) return std::nullopt;
  const auto truncated = [&] { return IfPositive(a + 1, FloorDiv(a, b), 0 - FloorDiv(0 - a, b)); };
  switch (fn) {
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kMin: return Min(a, b);
    case kMax: return Max(a, b);
    case kDiv: return truncated();
    case kRemainder: return a - truncated() * b;
    case kFloorDiv: return FloorDiv(a, b);
    case kMod: return (a - FloorDiv(a, b) * b).Within(0, b.upper() - 1);
    default: return std::nullopt;
  }
}

std::optional<Dim> CombineBooleans(Binary::Fn fn, const Dim& a, const Dim& b) {
  switch (fn) {
    case Binary::Fn::kAnd: return Min(a, b);
    case Binary::Fn::kOr: return Max(a, b);
    case Binary::Fn::kXor: return Differs(a, b);
    default: return std::nullopt;
  }
}

std::optional<Dim> Relate(Compare::Fn fn, const Dim& a, const Dim& b) {
  // Exporters write the extreme integers for "to the end", and their differences overflow.
  const auto is_huge = [](const Dim& x) {
    return x.offset() > kMaxSignedSymbol || x.offset() < -kMaxSignedSymbol;
  };
  if (is_huge(a) || is_huge(b)) return std::nullopt;
  switch (fn) {
    case Compare::Fn::kEqual: return 1 - Differs(a, b);
    case Compare::Fn::kNotEqual: return Differs(a, b);
    case Compare::Fn::kLess: return IsPositive(b - a);
    case Compare::Fn::kLessOrEqual: return IsPositive(b - a + 1);
    case Compare::Fn::kGreater: return IsPositive(a - b);
    case Compare::Fn::kGreaterOrEqual: break;
  }
  return IsPositive(a - b + 1);
}

/// One element of an elementwise operator's result, from one of each operand.
std::optional<Dim> ComputeElement(const Op& op, const Dims& x, DType dtype) {
  const bool is_boolean = dtype == DType::kBool;
  if (const auto* binary = op.As<Binary>()) {
    return is_boolean ? CombineBooleans(binary->fn, x[0], x[1]) : Combine(binary->fn, x[0], x[1]);
  }
  if (const auto* compare = op.As<Compare>()) return Relate(compare->fn, x[0], x[1]);
  if (op.As<Cast>()) return is_boolean ? Relate(Compare::Fn::kNotEqual, x[0], 0) : x[0];
  if (x[0].constant()) return x[0] == 0 ? x[2] : x[1];
  return Relate(Compare::Fn::kEqual, x[1], x[2]) ? std::optional(IfPositive(x[0], x[1], x[2]))
                                                 : std::nullopt;
}

/// The elements that an operator which only moves data gives for symbolic ones. It is run on their
/// positions in a table, so that no operator needs a symbolic implementation of its own.
std::optional<Dims> MoveSizes(const Op& op, const Values& inputs, const TensorType& type) {
  Dims table;
  std::vector<Tensor> tensors;
  for (const Value input : inputs) {
    if (op.As<Gather>() != nullptr && !tensors.empty()) {
      if (input.constant() == nullptr) return std::nullopt;
      tensors.push_back(*input.constant());
      continue;
    }
    const std::optional<Dims> elements = KnownSizes(input);
    if (!elements) return std::nullopt;
    const auto positions =
        tensors.emplace_back(DType::kInt64, Constants(input.shape()).value_or(Shape()))
            .values<int64_t>();
    std::iota(positions.begin(), positions.end(), table.size());
    table.insert(table.end(), elements->begin(), elements->end());
  }
  std::vector<View> views(tensors.size());
  std::ranges::transform(tensors, views.begin(), ViewOf);
  const Tensor moved = EvaluateReference(op, views, {{DType::kInt64, type.shape}})[0];
  Dims result;
  for (const int64_t position : moved.values<int64_t>()) result.push_back(table[position]);
  return result;
}

std::optional<Dims> MapSizes(const Op& op, const Values& inputs, const TensorType& type) {
  std::vector<Dims> operands(SmallCount(type).value_or(0));
  for (const Value input : inputs) {
    const std::optional<Dims> stretched = MoveSizes(Expand{type.shape}, {input}, type);
    if (!stretched) return std::nullopt;
    for (size_t i = 0; i < operands.size(); ++i) operands[i].push_back((*stretched)[i]);
  }
  Dims result;
  for (const Dims& x : operands) {
    const std::optional<Dim> element = ComputeElement(op, x, type.dtype);
    if (!element) return std::nullopt;
    result.push_back(*element);
  }
  return result;
}

/// The reduction of all the elements to one.
std::optional<Dims> ReduceSizes(Reduce::Fn fn, Value x) {
  const std::optional<Dims> elements = KnownSizes(x);
  if (!elements || elements->empty() || fn == Reduce::Fn::kMean) return std::nullopt;
  if (x.dtype() == DType::kBool && fn == Reduce::Fn::kSum) fn = Reduce::Fn::kMax;
  Dim total = elements->front();
  for (const Dim& element : std::span(*elements).subspan(1)) {
    total = fn == Reduce::Fn::kSum   ? total + element
            : fn == Reduce::Fn::kMax ? Max(total, element)
            : fn == Reduce::Fn::kMin ? Min(total, element)
                                     : total * element;
  }
  return Dims{total};
}

}  // namespace

std::optional<int64_t> SmallCount(const TensorType& type) {
  const std::optional<Shape> shape = Constants(type.shape);
  if (!shape || CheckedSize(type.dtype, *shape) > kMaxSymbolicElements) return std::nullopt;
  return Product(*shape);
}

bool OnlyMoves(const Op& op) {
  return op.As<Reshape>() || op.As<Transpose>() || op.As<Slice>() || op.As<Concat>() ||
         op.As<Expand>() || op.As<Gather>();
}

std::optional<Dims> ComputeSizes(const Op& op, const Values& inputs, const TensorType& type) {
  const bool holds_sizes =
      type.dtype == DType::kInt32 || type.dtype == DType::kInt64 || type.dtype == DType::kBool;
  if (!holds_sizes || !SmallCount(type) || !Constants(op.Parameters())) return std::nullopt;
  if (OnlyMoves(op)) return MoveSizes(op, inputs, type);
  if (op.As<Binary>() || op.As<Compare>() || op.As<Where>() || op.As<Cast>()) {
    return MapSizes(op, inputs, type);
  }
  const Reduce* reduce = op.As<Reduce>();
  return reduce != nullptr && SmallCount(type) == 1 ? ReduceSizes(reduce->fn, inputs[0])
                                                    : std::nullopt;
}

}  // namespace proa::core
