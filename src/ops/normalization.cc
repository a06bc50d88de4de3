#include "ops/normalization.h"

#include "ops/compose.h"
#include "ops/resampling.h"

namespace proa::core {

std::vector<TensorType> Moments::Infer(const Operands& in) const {
  const Value x = in.Float(0);
  Require(x.rank() >= 2, "the input needs a batch and channels, but is {}", x.type());
  TensorType type = {DType::kFloat32, Dims(x.rank(), 1)};
  type.shape.front() = x.dim(0);
  type.shape.back() = x.dim(-1);
  return {type, type};
}

void Moments::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const int64_t channels = x.columns();
  const int64_t pixels = x.rows() / x.shape[0];
  for (int64_t i = 0; i < call.outputs[0].size(); ++i) {
    const auto average = [&](const auto& function) {
      const float* first = x.as() + i / channels * pixels * channels + i % channels;
      double sum = 0;
      for (int64_t pixel = 0; pixel < pixels; ++pixel) sum += function(first[pixel * channels]);
      return sum / static_cast<double>(pixels);
    };
    const double mean = average([](double value) { return value; });
    call.outputs[0].as()[i] = static_cast<float>(mean);
    call.outputs[1].as()[i] =
        static_cast<float>(average([&](double value) { return (value - mean) * (value - mean); }));
  }
}

namespace compose {

Value GroupNorm(GraphBuilder& b, Value x, const Dim& groups, Value scale, Value bias,
                float epsilon) {
  const Values moments = b.ApplyAll(Moments{}, {x});
  Value mean = moments[0];
  Value variance = moments[1];
  if (groups != x.dim(-1)) {
    const Dim count = b.sizes().RequireAtLeast(groups, 1, "the number of groups");
    const Dims grouped = {x.dim(0), count, FloorDiv(x.dim(-1), count)};
    b.sizes().RequireEqual(x.dim(-1), count * grouped[2],
                           "the number of channels, as a multiple of the groups,");
    const auto group_mean = [&](Value each) {
      const Value shared = Reduced(b, Reshaped(b, each, grouped), Reduce::Fn::kMean, {2}, true);
      return Reshaped(b, b.Apply(Expand{grouped}, {shared}), each.shape());
    };
    mean = group_mean(mean);
    const Value distance = Sub(b, moments[0], mean);
    variance = group_mean(Add(b, variance, Mul(b, distance, distance)));
  }
  const auto per_channel = [&](Value vector) { return Reshaped(b, vector, {x.dim(-1)}); };
  const Value deviation = b.Apply(Unary{Unary::Fn::kSqrt}, {Add(b, variance, b.Scalar(epsilon))});
  // The mean is taken off first, since folding it into the bias would cancel digits.
  const Value y =
      Mul(b, Sub(b, x, mean), Div(b, scale ? per_channel(scale) : b.Scalar(1), deviation));
  return bias ? Add(b, y, per_channel(bias)) : y;
}

Value LocalResponseNorm(GraphBuilder& b, Value x, const LocalResponse& response) {
  const int64_t before = (response.size - 1) / 2;
  const Pool sum = {.kind = PoolKind::kAverage,
                    .window = {.y = {response.size, 1, 1, before, response.size - 1 - before}},
                    .divisor = Pool::Divisor::kNone};
  // The channels become the rows of an image, whose own channels are the pixels.
  const Value squares = ToChannelsFirst(b, Mul(b, x, x));
  const Value rows = Reshaped(
      b, squares, {x.dim(0), x.dim(-1), 1, Product(std::span(squares.shape()).subspan(2))});
  const Value sums = ToChannelsLast(b, Reshaped(b, b.Apply(sum, {rows}), squares.shape()));
  const Value base = Add(b, Mul(b, sums, b.Scalar(response.factor)), b.Scalar(response.bias));
  const Value exponent =
      Mul(b, b.Apply(Unary{Unary::Fn::kLog}, {base}), b.Scalar(-response.exponent));
  return Mul(b, x, b.Apply(Unary{Unary::Fn::kExp}, {exponent}));
}

}  // namespace compose
}  // namespace proa::core
