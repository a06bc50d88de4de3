#include "formats/onnx/axes.h"
#include "formats/onnx/converters.h"
#include "formats/onnx/operands.h"

// Reductions, and the softmax and the losses that are built on them.

namespace proa::core::onnx {
namespace {

Value ReducedBy(Site& op, GraphBuilder& b, Value x, Axes::Reduction reduce) {
  Axes axes(op, 1);
  if (!op.Flag("noop_with_empty_axes")) axes.DefaultTo(idioms::AxisRange(0, x.rank()));
  const Value y = axes.Reduced(b, x, reduce);
  return op.Flag("keepdims", true) ? y : axes.Squeezed(b, y);
}

Value Reduced(Site& op, GraphBuilder& b, Value x, Reduce::Fn fn) {
  return ReducedBy(op, b, x, [&](Value part, const std::vector<int64_t>& axes) {
    return compose::Reduced(b, part, fn, axes, /*keep_axes=*/true);
  });
}

template <Reduce::Fn kFn>
void ConvertReduce(Site& op, GraphBuilder& b) {
  op.SetOutput(Reduced(op, b, op.Input(0), kFn));
}

void ConvertReduceL1(Site& op, GraphBuilder& b) {
  op.SetOutput(Reduced(op, b, compose::Mapped(b, Unary::Fn::kAbs, op.Input(0)), Reduce::Fn::kSum));
}

Value SumOfSquares(Site& op, GraphBuilder& b, Value x) {
  return Reduced(op, b, compose::Mul(b, x, x), Reduce::Fn::kSum);
}

void ConvertReduceSumSquare(Site& op, GraphBuilder& b) {
  op.SetOutput(SumOfSquares(op, b, op.Input(0)));
}

Value Mean(Site& op, GraphBuilder& b, Value x) { return Reduced(op, b, x, Reduce::Fn::kMean); }

Value L2(Site& op, GraphBuilder& b, Value x) {
  return compose::Mapped(b, Unary::Fn::kSqrt, SumOfSquares(op, b, x));
}

Value LogSum(Site& op, GraphBuilder& b, Value x) {
  return compose::Mapped(b, Unary::Fn::kLog, Reduced(op, b, x, Reduce::Fn::kSum));
}

Value LogSumExp(Site& op, GraphBuilder& b, Value x) {
  return ReducedBy(op, b, x, [&](Value part, const std::vector<int64_t>& axes) {
    return compose::LogSumExp(b, part, axes, /*keep_axes=*/true);
  });
}

/// Integers go through float64, and only the result is rounded.
template <Value (*kReduce)(Site&, GraphBuilder&, Value)>
void ConvertReduceInFloats(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  const Value floats = IsFloat(x.dtype()) ? x : compose::CastTo(b, x, DType::kFloat64);
  op.SetOutput(compose::CastTo(b, kReduce(op, b, floats), x.dtype()));
}

/// The number of elements before an axis that is known only at run time, along it, and after it.
Dims SizesAround(GraphBuilder& b, Value x, Value axis) {
  const Value own =
      compose::Take(b, compose::Arange(b, x.rank()), compose::Reshaped(b, axis, {1}), 0);
  Values products;
  for (const Compare::Fn side : {Compare::Fn::kLess, Compare::Fn::kEqual, Compare::Fn::kGreater}) {
    const Value sizes =
        compose::Select(b, compose::Compared(b, side, compose::Arange(b, x.rank()), own),
                        b.FromSizes(x.shape()), b.FromSizes({1}));
    products.push_back(compose::Reduced(b, sizes, Reduce::Fn::kProduct, {0}, /*keep_axes=*/true));
  }
  return b.ToSizes(compose::Concatenate(b, products, 0));
}

template <Reduce::Fn kFn>
void ConvertCumulative(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  const Value axis = op.Input(1);
  const bool is_known = axis.constant() != nullptr;
  const Value lines = is_known ? x : compose::Reshaped(b, x, SizesAround(b, x, axis));
  const Value y = compose::Cumulated(b, lines, kFn, is_known ? OneSize(b, axis).offset() : 1,
                                     op.Flag("exclusive"), op.Flag("reverse"));
  op.SetOutput(compose::Reshaped(b, y, x.shape()));
}

template <Reduce::Fn kFn>
void ConvertGlobalPool(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  Require(x.rank() >= 3, "the input must have at least 3 axes, got {}", x.type());
  const Value pooled = compose::Reduced(b, compose::ToChannelsLast(b, x), kFn,
                                        idioms::AxisRange(1, x.rank() - 1), /*keep_axes=*/true);
  op.SetOutput(compose::ToChannelsFirst(b, pooled));
}

Value HardmaxOver(GraphBuilder& b, Value x, int64_t axis) {
  const Value winners = compose::ArgMax(b, x, axis, /*keep_axis=*/false);
  return compose::CastTo(b, compose::OneHot(b, winners, x.dim(axis), axis), x.dtype());
}

template <Value (*kOver)(GraphBuilder&, Value, int64_t)>
void ConvertSoftmax(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  if (op.opset() >= 13) return op.SetOutput(kOver(b, x, op.Int("axis", -1)));
  // Earlier opsets take all the axes from `axis` on together.
  const Value rows = compose::Flatten(b, x, op.Int("axis", 1), -1);
  op.SetOutput(compose::Reshaped(b, kOver(b, rows, -1), x.shape()));
}

/// The loss for the logarithms of probabilities, [N, classes, ...].
Value NegativeLogLikelihood(Site& op, GraphBuilder& b, Value logs) {
  const Value zero = b.Scalar(0, logs.dtype());
  Value labels = compose::CastTo(b, op.Input(1), DType::kInt64);
  Value counts = compose::Fill(b, labels.shape(), 1, DType::kBool);
  if (op.Has("ignore_index")) {
    counts = compose::Compared(b, Compare::Fn::kNotEqual, labels,
                               b.FromSizes({op.Int("ignore_index")}, DType::kInt64, Shape{}));
    labels = compose::Select(b, counts, labels, b.Scalar(0, DType::kInt64));
  }
  const Value by_class = b.Widened(op.Optional(2));
  const Value weights =
      by_class ? compose::Take(b, by_class, labels, 0) : b.Scalar(1, logs.dtype());
  const Value picked = compose::Squeeze(
      b, compose::TakeAlongAxis(b, logs, compose::Unsqueeze(b, labels, {1}), 1), {1});
  const Value losses =
      compose::Select(b, counts, compose::Mul(b, idioms::Times(b, picked, -1), weights), zero);

  const std::string_view reduction = op.Choice("reduction", {"mean", "sum", "none"});
  if (reduction == "none") return losses;
  const auto total = [&](Value x) {
    return compose::Reduced(b, x, Reduce::Fn::kSum, idioms::AxisRange(0, x.rank()),
                            /*keep_axes=*/false);
  };
  const Value sum = total(losses);
  return reduction == "sum"
             ? sum
             : compose::Div(b, sum, total(compose::Select(b, counts, weights, zero)));
}

void ConvertNegativeLogLikelihoodLoss(Site& op, GraphBuilder& b) {
  const Value logs = op.Input(0);
  op.SetOutput(b.Narrowed(NegativeLogLikelihood(op, b, b.Widened(logs)), logs.dtype()));
}

void ConvertSoftmaxCrossEntropyLoss(Site& op, GraphBuilder& b) {
  const Value logs = compose::LogSoftmaxOver(b, op.Input(0), 1);
  op.SetOutput(0, b.Narrowed(NegativeLogLikelihood(op, b, b.Widened(logs)), logs.dtype()));
  op.SetOutput(1, logs);
}

}  // namespace

Family ReductionConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"CumProd", ConvertCumulative<Reduce::Fn::kProduct>},
      {"CumSum", ConvertCumulative<Reduce::Fn::kSum>},
      {"GlobalAveragePool", ConvertGlobalPool<Reduce::Fn::kMean>},
      {"GlobalMaxPool", ConvertGlobalPool<Reduce::Fn::kMax>},
      {"Hardmax", ConvertSoftmax<HardmaxOver>},
      {"LogSoftmax", ConvertSoftmax<compose::LogSoftmaxOver>},
      {"NegativeLogLikelihoodLoss", ConvertNegativeLogLikelihoodLoss},
      {"ReduceL1", ConvertReduceL1},
      {"ReduceL2", ConvertReduceInFloats<L2>},
      {"ReduceLogSum", ConvertReduceInFloats<LogSum>},
      {"ReduceLogSumExp", ConvertReduceInFloats<LogSumExp>},
      {"ReduceMax", ConvertReduce<Reduce::Fn::kMax>},
      {"ReduceMean", ConvertReduceInFloats<Mean>},
      {"ReduceMin", ConvertReduce<Reduce::Fn::kMin>},
      {"ReduceProd", ConvertReduce<Reduce::Fn::kProduct>},
      {"ReduceSum", ConvertReduce<Reduce::Fn::kSum>},
      {"ReduceSumSquare", ConvertReduceSumSquare},
      {"Softmax", ConvertSoftmax<compose::SoftmaxOver>},
      {"SoftmaxCrossEntropyLoss", ConvertSoftmaxCrossEntropyLoss},
  };
  return kTable;
}

}  // namespace proa::core::onnx
