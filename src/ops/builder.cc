#include "ops/builder.h"

#include <algorithm>
#include <numeric>

#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/sizes.h"
#include "tensor/elements.h"

namespace proa::core {
namespace {

/// Folding may grow the constants by this many elements. A larger result, such as a huge fill, is
/// better computed in the arena than kept for the engine's lifetime.
constexpr int64_t kMaxFoldedGrowth = 1 << 18;

bool HoldsSizes(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }

/// The number of elements, if that is constant and small enough for symbolic ones.
std::optional<int64_t> SmallCount(const TensorType& type) {
  const std::optional<Shape> shape = Constants(type.shape);
  if (!shape || CheckedSize(type.dtype, *shape) > kMaxSymbolicElements) return std::nullopt;
  return Product(*shape);
}

std::optional<Dim> Combine(Binary::Fn fn, const Dim& a, const Dim& b) {
  switch (fn) {
    case Binary::Fn::kAdd: return a + b;
    case Binary::Fn::kSub: return a - b;
    case Binary::Fn::kMul: return a * b;
    case Binary::Fn::kMin: return Min(a, b);
    case Binary::Fn::kMax: return Max(a, b);
    case Binary::Fn::kDiv:
      if (b.lower() < 1) return std::nullopt;
      return IfPositive(a + 1, FloorDiv(a, b), 0 - FloorDiv(0 - a, b));
    default: return std::nullopt;
  }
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

std::optional<Dims> ComputeSizes(const Op& op, const Values& inputs, const TensorType& type) {
  if (op.As<Cast>()) return KnownSizes(inputs[0]);
  if (op.As<Reshape>() || op.As<Transpose>() || op.As<Slice>() || op.As<Concat>() ||
      op.As<Expand>() || op.As<Gather>()) {
    return MoveSizes(op, inputs, type);
  }
  const Binary* binary = op.As<Binary>();
  if (binary == nullptr) return std::nullopt;
  std::optional<Dims> a = MoveSizes(Expand{type.shape}, {inputs[0]}, type);
  const std::optional<Dims> b = MoveSizes(Expand{type.shape}, {inputs[1]}, type);
  if (!a || !b) return std::nullopt;
  for (size_t i = 0; i < a->size(); ++i) {
    const std::optional<Dim> element = Combine(binary->fn, (*a)[i], (*b)[i]);
    if (!element) return std::nullopt;
    (*a)[i] = *element;
  }
  return a;
}

}  // namespace

std::optional<Dims> KnownSizes(Value value) {
  if (const Sizes* sizes = ProducedBy<Sizes>(value)) return sizes->elements;
  if (value.constant() == nullptr || !IsInteger(value.dtype()) || !SmallCount(value.type())) {
    return std::nullopt;
  }
  const std::vector<int64_t> elements = ElementsAs<int64_t>(*value.constant());
  return Dims(elements.begin(), elements.end());
}

std::vector<Tensor> EvaluateReference(const Op& op, std::span<const View> inputs,
                                      const std::vector<TensorType>& types) {
  const auto numbers = [](const Dims& sizes) {
    std::optional<Shape> constants = Constants(sizes);
    if (!constants) Fail<Error>("the sizes {} are not constant", Listed(sizes));
    return *std::move(constants);
  };
  std::vector<Tensor> results;
  results.reserve(types.size());
  for (const TensorType& type : types) results.emplace_back(type.dtype, numbers(type.shape));
  std::vector<View> outputs(results.size());
  std::ranges::transform(results, outputs.begin(), ViewOf);
  Workers workers;
  const Shape parameters = numbers(op.Parameters());
  try {
    if (const Call call = {inputs, outputs, parameters, workers}; call.HasWork())
      op.Reference(call);
  } catch (const InputError& error) {
    throw ModelError(error.what());  // The operands are the model's own.
  }
  return results;
}

Values GraphBuilder::ApplyAll(Op op, Values inputs) {
  std::vector<TensorType> types = op.Infer({inputs, sizes()});
  for (const TensorType& type : types) {
    Require<LimitError>(type.shape.size() <= kMaxRank, "rank {} is above the limit of {}",
                        type.shape.size(), kMaxRank);
  }
  if (std::optional<Values> folded = FoldConstants(op, inputs, types)) return *std::move(folded);
  if (types.size() == 1) {
    if (const Value folded = FoldSizes(op, inputs, types[0])) return {folded};
  }
  return graph_->AddNode(before_, std::move(op), std::move(inputs), std::move(types)).outputs;
}

std::optional<Values> GraphBuilder::FoldConstants(const Op& op, const Values& inputs,
                                                  const std::vector<TensorType>& types) {
  const auto varies = [](Value input) { return input && input.constant() == nullptr; };
  if (types.empty() || std::ranges::any_of(inputs, varies) || !Constants(op.Parameters())) {
    return std::nullopt;
  }
  std::vector<View> views;
  int64_t growth = 0;
  for (const Value input : inputs) {
    views.push_back(input ? ViewOf(*input.constant()) : View());
    growth -= views.back().size();
  }
  for (const TensorType& type : types) {
    const std::optional<Shape> shape = Constants(type.shape);
    if (!shape) return std::nullopt;
    if (op.As<Reshape>()) return Values{Constant(inputs[0].constant()->Reshaped(*shape))};
    growth = CheckedAdd(growth, CheckedSize(type.dtype, *shape));
  }
  if (growth > kMaxFoldedGrowth) return std::nullopt;
  Values results;
  for (Tensor& tensor : EvaluateReference(op, views, types))
    results.push_back(Constant(std::move(tensor)));
  return results;
}

Value GraphBuilder::FoldSizes(const Op& op, const Values& inputs, const TensorType& type) {
  if (!HoldsSizes(type.dtype) || !SmallCount(type) || !Constants(op.Parameters())) return {};
  std::optional<Dims> elements = ComputeSizes(op, inputs, type);
  return elements ? FromSizes(*std::move(elements), type.dtype, Constants(type.shape)) : Value();
}

Value GraphBuilder::Scalar(double value, DType dtype) {
  return Constant(Converted(TensorOf<double>({value}, {}), dtype));
}

Value GraphBuilder::FromSizes(Dims elements, DType dtype, std::optional<Shape> shape) {
  if (!shape) shape = Shape{std::ssize(elements)};
  return Apply(Sizes{std::move(elements), *std::move(shape), dtype}, {});
}

Dims GraphBuilder::ToSizes(Value integers) {
  Require(IsInteger(integers.dtype()), "sizes must be integers, but are {}", integers.type());
  if (std::optional<Dims> known = KnownSizes(integers)) return *std::move(known);
  Dims shape = integers.shape();
  for (Dim& size : shape) {
    // The number of sizes is a rank, so here a declared size binds after all.
    const std::vector<int> symbols = SymbolsOf(size);
    const auto declared =
        symbols.size() == 1 ? sizes().symbols()[symbols[0]].declared : std::nullopt;
    if (declared) size = sizes().RequireEqual(size, *declared, "the number of sizes");
  }
  const std::optional<int64_t> count = SmallCount({integers.dtype(), shape});
  if (!count) {
    Fail<UnsupportedError>("sizes must be a fixed number of at most {}, but are {}",
                           kMaxSymbolicElements, integers.type());
  }
  Dims symbols;
  for (int64_t i = 0; i < *count; ++i) {
    symbols.push_back(sizes().NewSignedSymbol(Format("data{}", sizes().symbols().size())));
  }
  ApplyAll(BindSizes{symbols}, {Apply(Reshape{shape}, {Apply(Cast{DType::kInt64}, {integers})})});
  return symbols;
}

}  // namespace proa::core
