#include "ops/normalization.h"

#include "formats/onnx/converters.h"

// Normalizations of images, and norms.

namespace proa::core::onnx {
namespace {

using namespace compose;

/// `scale` and `bias` have an element for each channel, or else for each group.
Value GroupNormOf(Site& op, GraphBuilder& b, Value x, const Dim& groups, bool per_group) {
  const auto per_channel = [&](Value vector) {
    if (!per_group) return vector;
    const Dim count = b.sizes().RequireAtLeast(groups, 1, "the number of groups");
    return b.Apply(Expand{{count, FloorDiv(x.dim(1), count)}}, {Reshaped(b, vector, {count, 1})});
  };
  return ToChannelsFirst(b, GroupNorm(b, ToChannelsLast(b, x), groups, per_channel(op.Input(1)),
                                      per_channel(op.Input(2)), op.Float("epsilon", 1e-5F)));
}

/// PyTorch exports a group norm as an instance norm of [batch, groups, the rest]. Returns the
/// image that `x` is such a view of, if any, so that it can stay channels-last.
Value ImageInGroups(GraphBuilder& b, Value x) {
  if (x.rank() != 3 || ProducedBy<Reshape>(x) == nullptr) return {};
  const Value image = OperandOf(x);
  if (image.rank() < 3 || image.dim(0) != x.dim(0)) return {};
  const std::optional<int64_t> channels = b.sizes().Resolve(image.dim(1)).constant();
  const std::optional<int64_t> groups = x.dim(1).constant();
  return channels && groups > 0 && *channels % *groups == 0 ? image : Value();
}

void ConvertInstanceNormalization(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  const Value image = ImageInGroups(b, x);
  const Value y = GroupNormOf(op, b, image ? image : x, x.dim(1), /*per_group=*/bool{image});
  op.SetOutput(Reshaped(b, y, x.shape()));
}

void ConvertGroupNormalization(Site& op, GraphBuilder& b) {
  op.Expect("stash_type", 1);
  op.SetOutput(
      GroupNormOf(op, b, op.Input(0), op.Int("num_groups"), /*per_group=*/op.opset() < 21));
}

void ConvertLocalResponseNorm(Site& op, GraphBuilder& b) {
  const int64_t size = op.Int("size");
  const LocalResponse response = {.size = size,
                                  .bias = op.Float("bias", 1),
                                  .factor = op.Float("alpha", 1e-4F) / static_cast<float>(size),
                                  .exponent = op.Float("beta", 0.75F)};
  op.SetOutput(ToChannelsFirst(b, LocalResponseNorm(b, ToChannelsLast(b, op.Input(0)), response)));
}

void ConvertMeanVarianceNormalization(Site& op, GraphBuilder& b) {
  const std::vector<int64_t> axes =
      op.Has("axes") ? op.Ints("axes") : std::vector<int64_t>{0, 2, 3};
  const auto mean = [&](Value x) {
    return Reduced(b, x, Reduce::Fn::kMean, axes, /*keep_axes=*/true);
  };
  const Value centred = Sub(b, op.Input(0), mean(op.Input(0)));
  const Value deviation = Mapped(b, Unary::Fn::kSqrt, mean(Mul(b, centred, centred)));
  op.SetOutput(Div(b, centred, idioms::Plus(b, deviation, op.Float("epsilon", 1e-9F))));
}

/// The norm of input 0 that attribute p names, with those axes kept.
Value NormOver(Site& op, GraphBuilder& b, const std::vector<int64_t>& axes) {
  const Value x = op.Input(0);
  const auto p = static_cast<double>(op.Int("p", 2));
  const auto sum = [&](Value terms) {
    return Reduced(b, terms, Reduce::Fn::kSum, axes, /*keep_axes=*/true);
  };
  if (p == 2) return Mapped(b, Unary::Fn::kSqrt, sum(Mul(b, x, x)));
  const Value powers = Power(b, Mapped(b, Unary::Fn::kAbs, x), b.Scalar(p, x.dtype()));
  return Power(b, sum(powers), b.Scalar(1 / p, x.dtype()));
}

/// A vector of zeros stays as it is.
void ConvertLpNormalization(Site& op, GraphBuilder& b) {
  const Value norm = NormOver(op, b, {op.Int("axis", -1)});
  const Value is_zero = Compared(b, Compare::Fn::kEqual, norm, 0);
  op.SetOutput(Div(b, op.Input(0), Select(b, is_zero, b.Scalar(1, norm.dtype()), norm)));
}

void ConvertGlobalLpPool(Site& op, GraphBuilder& b) {
  op.SetOutput(NormOver(op, b, idioms::AxisRange(2, op.Input(0).rank())));
}

}  // namespace

Family NormalizationConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"GlobalLpPool", ConvertGlobalLpPool},
      {"GroupNormalization", ConvertGroupNormalization},
      {"InstanceNormalization", ConvertInstanceNormalization},
      {"LRN", ConvertLocalResponseNorm},
      {"LpNormalization", ConvertLpNormalization},
      {"MeanVarianceNormalization", ConvertMeanVarianceNormalization},
  };
  return kTable;
}

}  // namespace proa::core::onnx
