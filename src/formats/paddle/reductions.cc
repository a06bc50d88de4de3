#include <cmath>

#include "formats/paddle/converters.h"
#include "formats/paddle/operands.h"

// Reductions, and the normalizations that are built on them.

namespace proa::core::paddle {
namespace {

std::vector<int64_t> AllAxes(Value x) { return idioms::AxisRange(0, x.rank()); }

/// An empty list means all of them.
std::vector<int64_t> ReducedAxes(Site& op, Value x, std::string_view name = "dim") {
  op.Ignore({"in_dtype"});
  const std::vector<int64_t> axes = op.FixedInts(name, {"AxisTensor", "AxisTensorList"});
  return op.Flag("reduce_all") || axes.empty() || x.rank() == 0 ? AllAxes(x) : axes;
}

template <Reduce::Fn kFn>
void ConvertReduce(Site& op, GraphBuilder& b) {
  Value x = op.Input("X");
  // Whether a sum of int32 widens depends on the exporter, which declares the result.
  const DType declared = op.DeclaredOutput("Out").dtype.value_or(x.dtype());
  x = compose::CastTo(b, x, op.Type("out_dtype").value_or(declared));
  op.SetOutput(compose::Reduced(b, x, kFn, ReducedAxes(op, x), op.Flag("keep_dim")));
}

void ConvertNanSum(Site& op, GraphBuilder& b) {
  Value x = op.Input("X");
  x = compose::Select(b, compose::IsNaN(b, x), b.Scalar(0, x.dtype()), x);
  x = compose::CastTo(b, x, op.Type("dtype").value_or(x.dtype()));
  op.SetOutput(compose::Reduced(b, x, Reduce::Fn::kSum, ReducedAxes(op, x), op.Flag("keep_dim")));
}

/// The squared deviations are divided by their number less `correction`.
Value Variance(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const std::vector<int64_t> axes = ReducedAxes(op, x);
  const Value deviations =
      compose::Sub(b, x, compose::Reduced(b, x, Reduce::Fn::kMean, axes, true));
  const Value total = compose::Reduced(b, compose::Mul(b, deviations, deviations), Reduce::Fn::kSum,
                                       axes, op.Flag("keep_dim"));
  Dim count = 1;
  for (const int64_t axis : axes) count = count * x.dim(axis);
  const Value samples = compose::CastTo(b, b.FromSizes({count}, DType::kInt64, Shape()), x.dtype());
  op.Ignore({"unbiased"});  // The correction says the same.
  return compose::Div(b, total, idioms::Plus(b, samples, -op.Double("correction", 1)));
}

void ConvertVariance(Site& op, GraphBuilder& b) { op.SetOutput(Variance(op, b)); }

void ConvertDeviation(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Mapped(b, Unary::Fn::kSqrt, Variance(op, b)));
}

template <auto kQuantifier>
void ConvertQuantifier(Site& op, GraphBuilder& b) {
  op.Ignore({"out_dtype"});
  const Value x = op.Input("X");
  op.SetOutput(kQuantifier(b, x, ReducedAxes(op, x), op.Flag("keep_dim")));
}

void ConvertLogSumExp(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  op.SetOutput(compose::LogSumExp(b, x, ReducedAxes(op, x, "axis"), op.Flag("keepdim")));
}

template <Reduce::Fn kFn>
void ConvertCumulative(Site& op, GraphBuilder& b) {
  const auto [x, axis] = OperandAndAxis(op, b, kFn == Reduce::Fn::kSum ? "axis" : "dim");
  const Value result =
      compose::Cumulated(b, x, kFn, axis, op.Flag("exclusive"), op.Flag("reverse"));
  op.SetOutput(op.Flag("flatten") ? result : compose::Reshaped(b, result, op.Input("X").shape()));
}

/// Order 0 counts the elements that are not zero.
Value Norm(GraphBuilder& b, Value x, double order, const std::vector<int64_t>& axes, bool keep) {
  const auto sum = [&](Value terms) {
    return compose::Reduced(b, terms, Reduce::Fn::kSum, axes, keep);
  };
  if (order == 2) return compose::Mapped(b, Unary::Fn::kSqrt, sum(compose::Mul(b, x, x)));
  if (order == 0) return sum(compose::CastTo(b, compose::CastTo(b, x, DType::kBool), x.dtype()));
  const Value magnitudes = idioms::Abs(b, x);
  if (order == 1) return sum(magnitudes);
  if (std::isinf(order)) {
    const Reduce::Fn extreme = order > 0 ? Reduce::Fn::kMax : Reduce::Fn::kMin;
    return compose::Reduced(b, magnitudes, extreme, axes, keep);
  }
  const Value powers = compose::Power(b, magnitudes, b.Scalar(order, x.dtype()));
  return compose::Power(b, sum(powers), b.Scalar(1 / order, x.dtype()));
}

void ConvertPNorm(Site& op, GraphBuilder& b) {
  op.Ignore({"epsilon"});  // It concerns only the gradient.
  const Value x = op.Input("X");
  std::vector<int64_t> axes = {op.Int("axis", -1)};
  if (op.Flag("asvector") || x.rank() == 0) axes = AllAxes(x);
  op.SetOutput(Norm(b, x, op.Double("porder", 2), axes, op.Flag("keepdim")));
}

void ConvertFrobeniusNorm(Site& op, GraphBuilder& b) {
  op.Ignore({"out_dtype"});
  const Value x = op.Input("X");
  op.SetOutput(Norm(b, x, 2, ReducedAxes(op, x), op.Flag("keep_dim")));
}

void ConvertDistance(Site& op, GraphBuilder& b) {
  const Value difference = compose::Sub(b, op.Input("X"), op.Input("Y"));
  op.SetOutput(Norm(b, difference, op.Double("p", 2), AllAxes(difference), false));
}

/// Scales each vector along an axis to length 1.
void ConvertL2Normalize(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const Value squares =
      compose::Reduced(b, compose::Mul(b, x, x), Reduce::Fn::kSum, {op.Int("axis")}, true);
  const Value length =
      compose::Mapped(b, Unary::Fn::kSqrt, idioms::Plus(b, squares, op.Double("epsilon", 1e-10)));
  op.SetOutput(compose::Div(b, x, length));
}

template <auto kSoftmax>
void ConvertSoftmax(Site& op, GraphBuilder& b) {
  op.Ignore({"data_format"});
  const auto [x, axis] = OperandAndAxis(op, b, "axis");
  op.SetOutput(compose::Reshaped(b, kSoftmax(b, x, axis), op.Input("X").shape()));
}

void ConvertBatchNorm(Site& op, GraphBuilder& b) {
  op.Ignore({"momentum"});
  op.IgnoreInput("MomentumTensor");
  const bool trains = op.Flag("trainable_statistics");
  const bool is_test = op.Flag("is_test", true);
  Require<UnsupportedError>(op.Flag("use_global_stats") || (is_test && !trains),
                            "statistics of the batch itself (is_test = {}, trainable_statistics = "
                            "{}) are not supported; export the model in eval mode",
                            is_test, trains);
  const auto vector = [&](std::string_view slot, double otherwise) {
    const Value given = op.Optional(slot);
    return given ? given : b.Scalar(otherwise);
  };
  const compose::BatchNormStatistics stats = {.mean = op.Input("Mean"),
                                              .variance = op.Input("Variance"),
                                              .scale = vector("Scale", 1),
                                              .bias = vector("Bias", 0)};
  const int64_t channel_axis = op.ChannelsLast("data_layout") ? -1 : 1;
  op.SetOutput(
      "Y", compose::BatchNorm(b, op.Input("X"), channel_axis, stats, op.Float("epsilon", 1e-5F)));
}

void ConvertLayerNorm(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const Value scale = op.Optional("Scale");
  const Value bias = op.Optional("Bias");
  op.SetOutput("Y", compose::LayerNormFrom(b, x, op.Int("begin_norm_axis", 1), scale, bias,
                                           op.Float("epsilon", 1e-5F)));
}

}  // namespace

Family ReductionConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"batch_norm", ConvertBatchNorm},
      {"cumprod", ConvertCumulative<Reduce::Fn::kProduct>},
      {"cumsum", ConvertCumulative<Reduce::Fn::kSum>},
      {"dist", ConvertDistance},
      {"frobenius_norm", ConvertFrobeniusNorm},
      {"layer_norm", ConvertLayerNorm},
      {"log_softmax", ConvertSoftmax<compose::LogSoftmaxOver>},
      {"logsumexp", ConvertLogSumExp},
      {"mean", ConvertReduce<Reduce::Fn::kMean>},
      {"nansum", ConvertNanSum},
      {"norm", ConvertL2Normalize},
      {"p_norm", ConvertPNorm},
      {"reduce_all", ConvertQuantifier<compose::All>},
      {"reduce_amax", ConvertReduce<Reduce::Fn::kMax>},
      {"reduce_amin", ConvertReduce<Reduce::Fn::kMin>},
      {"reduce_any", ConvertQuantifier<compose::Any>},
      {"reduce_max", ConvertReduce<Reduce::Fn::kMax>},
      {"reduce_mean", ConvertReduce<Reduce::Fn::kMean>},
      {"reduce_min", ConvertReduce<Reduce::Fn::kMin>},
      {"reduce_prod", ConvertReduce<Reduce::Fn::kProduct>},
      {"reduce_sum", ConvertReduce<Reduce::Fn::kSum>},
      {"softmax", ConvertSoftmax<compose::SoftmaxOver>},
      {"std", ConvertDeviation},
      {"var", ConvertVariance},
      {"sync_batch_norm", ConvertBatchNorm},
  };
  return kTable;
}

Signatures ReductionSignatures() {
  static constexpr std::string_view kAxes = "axis dim keepdim keep_dim";
  static constexpr PirSignature kTable[] = {
      {"all", "reduce_all", "X", kAxes},
      {"amax", "reduce_amax", "X", kAxes},
      {"amin", "reduce_amin", "X", kAxes},
      {"any", "reduce_any", "X", kAxes},
      {"cumprod"},
      {"cumsum", "cumsum", "X axis"},
      {"dist", "dist", "X Y"},
      {"frobenius_norm", "frobenius_norm", "X dim", kAxes},
      {"log_softmax"},
      {"logsumexp"},
      {"max", "reduce_max", "X dim", kAxes},
      {"mean", "reduce_mean", "X dim", kAxes},
      {"mean_all", "mean"},
      {"min", "reduce_min", "X dim", kAxes},
      {"nansum", "nansum", "X", kAxes},
      {"norm"},
      {"p_norm"},
      {"prod", "reduce_prod", "X dim", kAxes},
      {"softmax"},
      {"std", "std", "X", kAxes},
      {"sum", "reduce_sum", "X dim", "keepdim keep_dim dtype out_dtype"},
      {"var", "var", "X", kAxes},
  };
  return kTable;
}

}  // namespace proa::core::paddle
