#include "formats/paddle/operands.h"

#include <charconv>

#include "formats/idioms.h"
#include "tensor/elements.h"

namespace proa::core::paddle {
namespace {

/// Places the operand of lower rank so that its first axis meets axis `axis` of the other.
Value Aligned(GraphBuilder& b, Value lower, int64_t axis, int64_t rank) {
  if (axis < 0) axis += rank - lower.rank() + 1;
  Require(axis >= 0 && axis <= rank, "axis {} is out of range for rank {}", axis, rank);
  // Trailing axes of size 1 may overhang.
  lower = compose::Squeeze(b, lower, idioms::AxisRange(rank - axis, lower.rank()));
  return compose::AlignToAxis(b, lower, axis, rank);
}

template <class T>
std::optional<Tensor> Parse(std::string_view text) {
  T value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return TensorOf<T>({value}, {});
}

}  // namespace

std::pair<Value, Value> AlignedOperands(Site& op, GraphBuilder& b) {
  Value x = op.Input("X");
  Value y = op.Input("Y");
  if (const int64_t axis = op.Int("axis", -1); axis != -1 && x.rank() != y.rank()) {
    Value& lower = x.rank() < y.rank() ? x : y;
    lower = Aligned(b, lower, axis, std::max(x.rank(), y.rank()));
  }
  return {x, y};
}

Value ListedValues(Site& op, GraphBuilder& b, DType dtype) {
  Tensor values(DType::kInt64, {0});
  for (const std::string_view name : kValueLists) {
    const auto keep = [&](const auto& list) {
      if (!list.empty()) values = TensorOf(list, {std::ssize(list)});
    };
    op.HoldsIntegers(name) ? keep(op.Ints(name)) : keep(op.Floats(name));
  }
  const Value flat = b.Constant(Converted(values, dtype));
  return op.Has("shape") ? compose::Reshaped(b, flat, op.Sizes("shape")) : flat;
}

Value SpelledNumber(GraphBuilder& b, std::string_view text, DType dtype) {
  std::optional<Tensor> parsed = Parse<int64_t>(text);
  if (!parsed) parsed = Parse<double>(text);
  if (!parsed) Fail("'{}' is not a number", text);
  return b.Constant(Converted(*parsed, dtype));
}

std::pair<Value, int64_t> OperandAndAxis(Site& op, GraphBuilder& b, std::string_view axis_name) {
  const Value x = op.Input("X");
  const int64_t axis = op.FixedInt(axis_name, -1);
  if (op.Flag("flatten") || x.rank() == 0) return {compose::Flatten(b, x, 0, -1), 0};
  return {x, NormalizeAxis(axis, x.rank())};
}

std::optional<int64_t> DeclaredSize(GraphBuilder& b, const Dim& size) {
  const Dim resolved = b.sizes().Resolve(size);
  std::vector<int64_t> declared(b.sizes().symbols().size());
  for (const int symbol : SymbolsOf(resolved)) {
    const std::optional<int64_t> value = b.sizes().symbols()[symbol].declared;
    if (!value) return std::nullopt;
    declared[symbol] = *value;
  }
  return Evaluate(resolved, declared);
}

int64_t PinnedSize(GraphBuilder& b, const Dim& size, std::string_view subject) {
  const std::optional<int64_t> declared = DeclaredSize(b, size);
  Require<UnsupportedError>(declared.has_value(), "{} must be fixed, but is {}", subject, size);
  b.sizes().RequireEqual(size, *declared, subject);
  return *declared;
}

}  // namespace proa::core::paddle
