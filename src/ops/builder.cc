#include "ops/builder.h"

#include <algorithm>

#include "base/limits.h"
#include "base/watch.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/size_arithmetic.h"
#include "ops/sizes.h"
#include "tensor/elements.h"

namespace proa::core {
namespace {

/// Folding may grow the constants by this many elements. A larger result, such as a huge fill, is
/// better computed in the arena than kept for the engine's lifetime.
constexpr int64_t kMaxFoldedGrowth = 1 << 18;
/// How often each of a model's own weights may be folded before that counts against the limit.
/// Dequantizing, transposing and scaling them takes up to a dozen passes.
constexpr int64_t kFreeFolds = 32;
/// What a constant costs however small it is, in elements.
constexpr int64_t kFoldOverhead = 128;
/// A reference takes about a second for so many. More is left to a tuned kernel.
constexpr double kMaxFoldedFlops = 1e9;
constexpr int64_t kFlopsPerElement = 32;

double FlopsOf(const Op& op, std::span<const View> inputs, std::span<const TensorType> types,
               std::span<const Shape> shapes) {
  std::vector<View> outputs;
  for (size_t i = 0; i < types.size(); ++i)
    outputs.push_back({nullptr, types[i].dtype, shapes[i], true});
  Workers workers;
  return op.Flops({inputs, outputs, Constants(op.Parameters()).value_or(Shape()), workers});
}

void CountFold(Graph::Tally& tally, int64_t elements) {
  ThrowIfCancelled();
  tally.folded += elements + kFoldOverhead;
  RequireWithin(Limit::kFoldedElements, "folding its constants takes",
                std::max<int64_t>(tally.folded - kFreeFolds * tally.given, 0), "elements");
}

/// Whether a 16-bit float was computed in float32.
bool IsNarrowed(Value x) {
  const Cast* cast = x ? ProducedBy<Cast>(x) : nullptr;
  return cast != nullptr && cast->optional;
}

bool TakesHalves(const Op& op, const Values& inputs, Constraints& sizes) {
  // Staying in float32 across a movement lets the layers on either side of it be fused.
  if (OnlyMoves(op) && std::ranges::any_of(inputs, IsNarrowed)) return false;
  try {
    op.Infer({inputs, sizes});
    return true;
  } catch (const UnsupportedError&) {
    return false;
  }
}

}  // namespace

std::optional<Dims> KnownSizes(Value value) {
  if (const Sizes* sizes = ProducedBy<Sizes>(value)) return sizes->elements;
  if (value.constant() == nullptr || IsFloat(value.dtype()) || !SmallCount(value.type())) {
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
  const auto half = std::ranges::find_if(inputs, [](Value x) { return x && IsHalf(x.dtype()); });
  if (half == inputs.end() || TakesHalves(op, inputs, sizes())) {
    return ApplyAsGiven(std::move(op), std::move(inputs));
  }
  const DType dtype = half->dtype();
  for (Value& input : inputs) input = Widened(input);
  Values results = ApplyAsGiven(std::move(op), std::move(inputs));
  for (Value& result : results) result = Narrowed(result, dtype);
  return results;
}

Value GraphBuilder::Widened(Value x) {
  if (!x || !IsHalf(x.dtype())) return x;
  return IsNarrowed(x) ? OperandOf(x) : Apply(Cast{DType::kFloat32}, {x});
}

Value GraphBuilder::Narrowed(Value x, DType dtype) {
  if (!IsHalf(dtype) || x.dtype() != DType::kFloat32) return x;
  return Apply(Cast{.to = dtype, .optional = true}, {x});
}

std::vector<TensorType> GraphBuilder::Infer(const Op& op, const Values& inputs) const {
  std::vector<TensorType> types = op.Infer({inputs, sizes()});
  for (const TensorType& type : types) {
    Require<LimitError>(type.shape.size() <= kMaxRank, "rank {} is above the limit of {}",
                        type.shape.size(), kMaxRank);
  }
  return types;
}

Values GraphBuilder::AddNode(Op op, Values inputs) {
  std::vector<TensorType> types = Infer(op, inputs);
  return graph_->AddNode(before_, std::move(op), std::move(inputs), std::move(types)).outputs;
}

Values GraphBuilder::ApplyAsGiven(Op op, Values inputs) {
  std::vector<TensorType> types = Infer(op, inputs);
  if (std::optional<Values> folded = FoldConstants(op, inputs, types)) return *std::move(folded);
  if (types.size() == 1) {
    if (std::optional<Dims> elements = ComputeSizes(op, inputs, types[0])) {
      return {FromSizes(*std::move(elements), types[0].dtype, Constants(types[0].shape))};
    }
  }
  return graph_->AddNode(before_, std::move(op), std::move(inputs), std::move(types)).outputs;
}

std::optional<Values> GraphBuilder::FoldConstants(const Op& op, const Values& inputs,
                                                  const std::vector<TensorType>& types) {
  const auto varies = [](Value input) { return input && input.constant() == nullptr; };
  if (types.empty() || op.steers_run() || std::ranges::any_of(inputs, varies) ||
      !Constants(op.Parameters())) {
    return std::nullopt;
  }
  std::vector<View> views;
  int64_t read = 0;
  for (const Value input : inputs) {
    views.push_back(input ? ViewOf(*input.constant()) : View());
    read += views.back().size();
  }
  int64_t written = 0;
  std::vector<Shape> shapes;
  for (const TensorType& type : types) {
    std::optional<Shape> shape = Constants(type.shape);
    if (!shape) return std::nullopt;
    if (op.As<Reshape>())
      return Values{graph_->AddConstant(inputs[0].constant()->Reshaped(*shape))};
    written = CheckedAdd(written, CheckedSize(type.dtype, *shape));
    shapes.push_back(*std::move(shape));
  }
  if (written - read > kMaxFoldedGrowth) return std::nullopt;
  const double flops = written > 0 ? FlopsOf(op, views, types, shapes) : 0;
  if (flops > kMaxFoldedFlops) return std::nullopt;
  CountFold(graph_->tally(), written + static_cast<int64_t>(flops) / kFlopsPerElement);
  Values results;
  for (Tensor& tensor : EvaluateReference(op, views, types))
    results.push_back(graph_->AddConstant(std::move(tensor)));
  return results;
}

Value GraphBuilder::Constant(Tensor tensor) {
  graph_->tally().given += tensor.size();
  return graph_->AddConstant(std::move(tensor));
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
