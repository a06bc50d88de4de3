#include "formats/paddle/converters.h"

// Reductions, and the normalizations that are built on them.

namespace proa::core::paddle {
namespace {

template <Reduce::Fn kFn>
void ConvertReduce(Site& op, GraphBuilder& b) {
  op.Ignore({"in_dtype"});
  Value x = op.Input("X");
  // Whether a sum of int32 widens depends on the exporter, which declares the result.
  const DType declared = op.DeclaredOutput("Out").dtype.value_or(x.dtype());
  x = compose::CastTo(b, x, op.Type("out_dtype").value_or(declared));
  std::vector<int64_t> axes = op.FixedInts("dim");
  if (op.Flag("reduce_all") || axes.empty() || x.rank() == 0) axes = idioms::AxisRange(0, x.rank());
  op.SetOutput(compose::Reduced(b, x, kFn, axes, op.Flag("keep_dim")));
}

void ConvertSoftmax(Site& op, GraphBuilder& b) {
  op.Ignore({"data_format"});
  op.SetOutput(compose::SoftmaxOver(b, op.Input("X"), op.Int("axis", -1)));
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
      {"layer_norm", ConvertLayerNorm},
      {"mean", ConvertReduce<Reduce::Fn::kMean>},
      {"reduce_max", ConvertReduce<Reduce::Fn::kMax>},
      {"reduce_mean", ConvertReduce<Reduce::Fn::kMean>},
      {"reduce_sum", ConvertReduce<Reduce::Fn::kSum>},
      {"softmax", ConvertSoftmax},
  };
  return kTable;
}

}  // namespace proa::core::paddle
