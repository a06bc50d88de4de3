#include "formats/onnx/converters.h"

// Operators that normalize by a mean and a variance: over the batch, or over the last axes.

namespace proa::core::onnx {
namespace {

Value MeanOver(GraphBuilder& b, Value x, const std::vector<int64_t>& axes) {
  return compose::Reduced(b, x, Reduce::Fn::kMean, axes, /*keep_axes=*/true);
}

Value MeanSquareOver(GraphBuilder& b, Value x, const std::vector<int64_t>& axes) {
  return MeanOver(b, compose::Mul(b, x, x), axes);
}

/// Replaces the stored statistics by those of the batch, and outputs their running averages.
void TrainOnBatch(Site& op, GraphBuilder& b, compose::BatchNormStatistics& stats) {
  const Value x = b.Widened(op.Input(0));
  std::vector<int64_t> axes = idioms::AxisRange(0, x.rank());
  std::erase(axes, 1);
  const float momentum = op.Float("momentum", 0.9F);
  const auto update = [&](size_t output, Value& stored, Value current) {
    current = compose::Flatten(b, current, 0, -1);
    op.SetOutput(output, compose::Add(b, idioms::Times(b, stored, momentum),
                                      compose::CastTo(b, idioms::Times(b, current, 1 - momentum),
                                                      stored.dtype())));
    stored = current;
  };
  const Value mean = MeanOver(b, x, axes);
  update(1, stats.mean, mean);
  update(2, stats.variance, MeanSquareOver(b, compose::Sub(b, x, mean), axes));
}

void ConvertBatchNormalization(Site& op, GraphBuilder& b) {
  op.Ignore({"momentum"});
  op.Expect("spatial", 1);
  compose::BatchNormStatistics stats = {
      .mean = op.Input(3), .variance = op.Input(4), .scale = op.Input(1), .bias = op.Input(2)};
  if (op.Flag("training_mode")) TrainOnBatch(op, b, stats);
  op.SetOutput(compose::BatchNorm(b, op.Input(0), 1, stats, op.Float("epsilon", 1e-5F)));
}

/// 1 / sqrt(mean(x * x) + epsilon), over the axes from `first` on.
Value InverseRootMeanSquare(GraphBuilder& b, Value x, int64_t first, float epsilon) {
  const Value square = MeanSquareOver(b, x, idioms::AxisRange(first, x.rank()));
  const Value padded = idioms::Plus(b, square, epsilon);
  return idioms::Reciprocal(b, compose::Mapped(b, Unary::Fn::kSqrt, padded));
}

void ConvertLayerNormalization(Site& op, GraphBuilder& b) {
  op.Expect("stash_type", 1);
  const float epsilon = op.Float("epsilon", 1e-5F);
  const Value x = b.Widened(op.Input(0));
  const Value scale = b.Widened(op.Input(1));
  const Value bias = b.Widened(op.Optional(2));
  const int64_t axis = NormalizeAxis(op.Int("axis", -1), x.rank());
  // These are erased again unless they are outputs, or the operator of that name cannot serve.
  const Value mean = MeanOver(b, x, idioms::AxisRange(axis, x.rank()));
  const Value centered = compose::Sub(b, x, mean);
  const Value factor = InverseRootMeanSquare(b, centered, axis, epsilon);
  op.SetOutput(1, compose::CastTo(b, mean, DType::kFloat32));
  op.SetOutput(2, compose::CastTo(b, factor, DType::kFloat32));

  const Dims normalized(x.shape().begin() + axis, x.shape().end());
  const auto fits = [&](Value given) { return !given || given.shape() == normalized; };
  const bool is_float32 = x.dtype() == DType::kFloat32;
  Value y;
  if (is_float32 && fits(scale) && fits(bias)) {
    y = compose::LayerNormFrom(b, x, axis, scale, bias, epsilon);
  } else {
    y = is_float32 ? compose::LayerNormFrom(b, x, axis, {}, {}, epsilon)
                   : compose::Mul(b, centered, factor);
    y = compose::Mul(b, y, scale);
    if (bias) y = compose::Add(b, y, bias);
  }
  op.SetOutput(b.Narrowed(y, op.Input(0).dtype()));
}

void ConvertRMSNormalization(Site& op, GraphBuilder& b) {
  op.Expect("stash_type", 1);
  const float epsilon = op.Float("epsilon", 1e-5F);
  const Value x = b.Widened(op.Input(0));
  const Value scale = b.Widened(op.Input(1));
  const Value factor =
      InverseRootMeanSquare(b, x, NormalizeAxis(op.Int("axis", -1), x.rank()), epsilon);
  const Value normalized = compose::CastTo(b, compose::Mul(b, x, factor), scale.dtype());
  op.SetOutput(b.Narrowed(compose::Mul(b, normalized, scale), op.Input(1).dtype()));
}

/// ONNX Runtime's fused normalizations have another default.
float FusedEpsilon(Site& op) { return op.Float("epsilon", 1e-12F); }

/// The sum of the first two inputs and of an optional bias, which is also an output.
Value SkipSum(Site& op, GraphBuilder& b, size_t bias_index) {
  Value x = op.Input(0);
  if (const Value bias = op.Optional(bias_index)) x = compose::Add(b, x, bias);
  x = compose::Add(b, x, op.Input(1));
  op.SetOutput(3, x);
  return x;
}

void ConvertSkipLayerNormalization(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::LayerNormFrom(b, SkipSum(op, b, 4), -1, op.Input(2), op.Optional(3),
                                      FusedEpsilon(op)));
}

void ConvertSkipSimplifiedLayerNormalization(Site& op, GraphBuilder& b) {
  const Value x = SkipSum(op, b, 3);
  const Value factor = InverseRootMeanSquare(b, x, x.rank() - 1, FusedEpsilon(op));
  op.SetOutput(compose::Mul(b, compose::Mul(b, x, factor), op.Input(2)));
}

void ConvertEmbedLayerNormalization(Site& op, GraphBuilder& b) {
  const Value words = op.Input(0);
  const Value positions = op.Optional(8) ? op.Input(8) : compose::Arange(b, words.dim(1));
  Value x = compose::Add(b, compose::Take(b, op.Input(2), words, 0),
                         compose::Take(b, op.Input(3), positions, 0));
  if (const Value segments = op.Optional(1))
    x = compose::Add(b, x, compose::Take(b, op.Input(4), segments, 0));
  op.SetOutput(0, compose::LayerNormFrom(b, x, -1, op.Input(5), op.Input(6), FusedEpsilon(op)));
  op.SetOutput(2, x);

  op.Ignore({"mask_index_type"});  // It tells whether anything reads the lengths.
  const Value mask = op.Optional(7);
  op.SetOutput(1, mask ? compose::Reduced(b, mask, Reduce::Fn::kSum, {1}, /*keep_axes=*/false)
                       : compose::Fill(b, {words.dim(0)}, 0, DType::kInt32));
}

}  // namespace

Family StatisticsConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"BatchNormalization", ConvertBatchNormalization},
      {"LayerNormalization", ConvertLayerNormalization},
      {"RMSNormalization", ConvertRMSNormalization},
      {"SimplifiedLayerNormalization", ConvertRMSNormalization},
      {"com.microsoft.EmbedLayerNormalization", ConvertEmbedLayerNormalization},
      {"com.microsoft.SkipLayerNormalization", ConvertSkipLayerNormalization},
      {"com.microsoft.SkipSimplifiedLayerNormalization", ConvertSkipSimplifiedLayerNormalization},
  };
  return kTable;
}

}  // namespace proa::core::onnx
