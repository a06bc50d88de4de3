#include "formats/onnx/converters.h"

// Reductions, and the normalizations that are built on them.

namespace proa::core::onnx {
namespace {

template <Reduce::Fn kFn>
void ConvertReduce(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  std::vector<int64_t> axes = op.IntsOrInput("axes", 1);
  const bool none_means_all = !op.Flag("noop_with_empty_axes");
  if (axes.empty() && none_means_all) axes = idioms::AxisRange(0, x.rank());
  op.SetOutput(compose::Reduced(b, x, kFn, axes, op.Flag("keepdims", true)));
}

template <Reduce::Fn kFn>
void ConvertGlobalPool(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  Require(x.rank() >= 3, "the input must have at least 3 axes, got {}", x.type());
  const Value pooled = compose::Reduced(b, compose::ToChannelsLast(b, x), kFn,
                                        idioms::AxisRange(1, x.rank() - 1), /*keep_axes=*/true);
  op.SetOutput(compose::ToChannelsFirst(b, pooled));
}

void ConvertSoftmax(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  if (op.opset() >= 13) return op.SetOutput(compose::SoftmaxOver(b, x, op.Int("axis", -1)));
  // Earlier opsets normalize all the axes from `axis` on together.
  const Value rows = compose::Flatten(b, x, op.Int("axis", 1), -1);
  op.SetOutput(compose::Reshaped(b, compose::SoftmaxOver(b, rows, -1), x.shape()));
}

void ConvertBatchNormalization(Site& op, GraphBuilder& b) {
  op.Ignore({"momentum"});
  op.Expect("spatial", 1);
  op.Expect("training_mode", 0);
  const compose::BatchNormStatistics stats = {
      .mean = op.Input(3), .variance = op.Input(4), .scale = op.Input(1), .bias = op.Input(2)};
  op.SetOutput(compose::BatchNorm(b, op.Input(0), 1, stats, op.Float("epsilon", 1e-5F)));
}

void ConvertLayerNormalization(Site& op, GraphBuilder& b) {
  op.Expect("stash_type", 1);
  const Value x = op.Input(0);
  const int64_t axis = NormalizeAxis(op.Int("axis", -1), x.rank());
  const Dims normalized(x.shape().begin() + axis, x.shape().end());
  const auto stretched = [&](Value vector) {
    return vector && vector.shape() != normalized ? b.Apply(Expand{normalized}, {vector}) : vector;
  };
  op.SetOutput(compose::LayerNormFrom(b, x, axis, stretched(op.Input(1)), stretched(op.Optional(2)),
                                      op.Float("epsilon", 1e-5F)));
}

}  // namespace

Family ReductionConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"BatchNormalization", ConvertBatchNormalization},
      {"GlobalAveragePool", ConvertGlobalPool<Reduce::Fn::kMean>},
      {"GlobalMaxPool", ConvertGlobalPool<Reduce::Fn::kMax>},
      {"LayerNormalization", ConvertLayerNormalization},
      {"ReduceMax", ConvertReduce<Reduce::Fn::kMax>},
      {"ReduceMean", ConvertReduce<Reduce::Fn::kMean>},
      {"ReduceSum", ConvertReduce<Reduce::Fn::kSum>},
      {"Softmax", ConvertSoftmax},
  };
  return kTable;
}

}  // namespace proa::core::onnx
