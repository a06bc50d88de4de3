#include "ops/normalization.h"

#include "formats/paddle/converters.h"
#include "formats/paddle/images.h"

// Normalizations of images, and of weights.

namespace proa::core::paddle {
namespace {

void ApplyGroupNorm(Site& op, GraphBuilder& b, const Image& image, const Dim& groups) {
  op.SetOutput("Y",
               image.Restored(compose::GroupNorm(b, image.pixels(), groups, op.Optional("Scale"),
                                                 op.Optional("Bias"), op.Float("epsilon", 1e-5F))));
}

void ConvertInstanceNorm(Site& op, GraphBuilder& b) {
  op.Ignore({"momentum"});
  op.Choice("data_format", {"NCHW", "NCL", "NCDHW"});
  const Image image(op, b, op.Input("X"), "");
  ApplyGroupNorm(op, b, image, image.pixels().dim(-1));
}

void ConvertGroupNorm(Site& op, GraphBuilder& b) {
  ApplyGroupNorm(op, b, Image(op, b, op.Input("X"), "data_layout"), op.Int("groups"));
}

void ConvertLocalResponseNorm(Site& op, GraphBuilder& b) {
  const Image image(op, b, op.Input("X"));
  const compose::LocalResponse response = {.size = op.Int("n", 5),
                                           .bias = op.Float("k", 2),
                                           .factor = op.Float("alpha", 1e-4F),
                                           .exponent = op.Float("beta", 0.75F)};
  op.SetOutput(image.Restored(compose::LocalResponseNorm(b, image.pixels(), response)));
}

void ConvertAffineChannel(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  // Unlike other operators, this one takes any layout but NCHW to have its channels last.
  const bool first = op.Choice("data_layout", {"AnyLayout", "NCHW", "NHWC"}) == "NCHW";
  const auto per_channel = [&](std::string_view slot) {
    const Value vector = compose::Reshaped(b, op.Input(slot), {x.dim(first ? 1 : -1)});
    return compose::AlignToAxis(b, vector, first ? 1 : -1, x.rank());
  };
  op.SetOutput(compose::Add(b, compose::Mul(b, x, per_channel("Scale")), per_channel("Bias")));
}

/// Divides weights by their largest singular value, as power iteration estimates it.
void ConvertSpectralNorm(Site& op, GraphBuilder& b) {
  constexpr int64_t kMaxIterations = 1000;
  const int64_t iterations = op.Int("power_iters", 1);
  Require<LimitError>(iterations <= kMaxIterations, "power_iters is limited to {}, got {}",
                      kMaxIterations, iterations);
  const float epsilon = op.Float("eps", 1e-12F);
  const auto unit = [&](Value vector) {
    const Value length =
        b.Apply(Unary{Unary::Fn::kSqrt}, {compose::MatrixProduct(b, vector, vector)});
    return compose::Div(b, vector, idioms::Plus(b, length, epsilon));
  };
  const Value weights = op.Input("Weight");
  const Value matrix = idioms::AsMatrix(b, compose::MoveAxis(b, weights, op.Int("dim", 0), 0), 1);
  Value u = compose::Flatten(b, op.Input("U"), 0, -1);
  Value v = compose::Flatten(b, op.Input("V"), 0, -1);
  for (int64_t i = 0; i < iterations; ++i) {
    v = unit(compose::MatrixProduct(b, u, matrix));
    u = unit(compose::MatrixProduct(b, matrix, v));
  }
  const Value largest = compose::MatrixProduct(b, u, compose::MatrixProduct(b, matrix, v));
  op.SetOutput(compose::Div(b, weights, largest));
}

}  // namespace

Family NormalizationConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"affine_channel", ConvertAffineChannel}, {"group_norm", ConvertGroupNorm},
      {"instance_norm", ConvertInstanceNorm},   {"lrn", ConvertLocalResponseNorm},
      {"spectral_norm", ConvertSpectralNorm},
  };
  return kTable;
}

Signatures NormalizationSignatures() {
  static constexpr PirSignature kTable[] = {
      {"affine_channel", "affine_channel", "X Scale Bias"},
      {"group_norm", "group_norm", "X Scale Bias", "data_format data_layout", "Y"},
      {"instance_norm", "instance_norm", "X Scale Bias", "", "Y"},
      {"lrn", "lrn"},
      {"spectral_norm", "spectral_norm", "Weight U V"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
