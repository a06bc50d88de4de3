#include <algorithm>

#include "formats/paddle/converters.h"
#include "formats/paddle/images.h"
#include "ops/compose_resampling.h"

// Interpolation, and sampling on a grid.

namespace proa::core::paddle {
namespace {

/// One number for each spatial axis, or none.
Values ReadScales(Site& op, GraphBuilder& b, int64_t axes) {
  Values scales;
  const std::vector<double> attribute = op.Floats("scale");
  if (const Value tensor = op.Optional("Scale")) {
    const Value all = compose::Flatten(b, compose::CastTo(b, tensor, DType::kFloat32), 0, -1);
    const Value each = b.Apply(Expand{{axes}}, {all});
    for (const Value one : compose::Split(b, each, 0, Dims(axes, 1))) {
      scales.push_back(compose::Reshaped(b, one, {}));
    }
  } else if (std::ranges::all_of(attribute, [](double scale) { return scale > 0; })) {
    for (const double scale : attribute) scales.push_back(b.Scalar(scale));
  }
  if (scales.size() == 1) scales.resize(axes, scales[0]);
  Require(scales.empty() || std::ssize(scales) == axes, "scale must hold 1 or {} numbers, got {}",
          axes, Listed(attribute));
  return scales;
}

/// In the operators of Paddle 2, a scale sets the step between samples, and not just their number.
std::vector<compose::ResizedAxis> ReadTarget(Site& op, GraphBuilder& b, const Image& image,
                                             bool steps_by_scale) {
  const int64_t axes = image.spatial_axes();
  Dims size = {op.Int("out_d", 0), op.Int("out_h", 0), op.Int("out_w", 0)};
  size.erase(size.begin(), size.end() - axes);
  Values scales = ReadScales(op, b, axes);
  const bool has_size_list = !op.Inputs("SizeTensor").empty();
  if (has_size_list || op.Optional("OutSize")) {
    size = op.Sizes("size", {"SizeTensor", "OutSize"});
    Require(std::ssize(size) == axes, "the output size must hold {} sizes, got {}", axes,
            Listed(size));
  } else {
    for (size_t i = 0; i < scales.size(); ++i)
      size[i] = compose::ScaledBy(b, image.size(i), scales[i]);
  }
  if (has_size_list || !steps_by_scale || scales.empty()) scales.assign(axes, {});

  std::vector<compose::ResizedAxis> target = {{image.pixels().dim(0)}};
  for (int64_t i = 0; i < axes; ++i) target.push_back({size[i], scales[i]});
  target.push_back({image.pixels().dim(-1)});
  return target;
}

Interpolate ReadFilter(Site& op, std::string_view method) {
  using enum Resize::Mapping;
  const bool align_corners = op.Flag("align_corners", true);
  const bool half_pixel = op.Int("align_mode", 1) == 0;
  Interpolate filter = {.mapping = half_pixel ? kHalfPixelOrZero : kAsymmetric,
                        .rounded_step = true};
  if (method == "nearest") {
    filter.mode = align_corners ? Resize::Mode::kRoundHalfUp : Resize::Mode::kFloor;
    filter.mapping = kAsymmetric;
  } else if (method == "bicubic") {
    filter.mode = Resize::Mode::kCubic;
    filter.mapping = kHalfPixelOrEdge;
  }
  if (align_corners) filter.mapping = kAlignCorners;
  return filter;
}

/// All of a version's operators are one, and go by their attribute.
template <int kVersion>
void ConvertInterpolation(Site& op, GraphBuilder& b) {
  const Image image(op, b, op.Input("X"), "data_layout");
  const std::string_view method =
      op.Choice("interp_method", {"bilinear", "nearest", "bicubic", "linear", "trilinear"});
  Require(image.spatial_axes() >= 1 && image.spatial_axes() <= 3,
          "the input must have 3 to 5 axes, got {}", image.pixels().type());
  const Value y = compose::Resized(b, image.pixels(), ReadTarget(op, b, image, kVersion == 2),
                                   ReadFilter(op, method));
  op.SetOutput(image.Restored(y));
}

GridSample::Units ReadUnits(Site& op) {
  return op.Flag("align_corners", true) ? GridSample::Units::kCentres : GridSample::Units::kEdges;
}

void ConvertGridSampler(Site& op, GraphBuilder& b) {
  GridSample sample = {.units = ReadUnits(op)};
  if (op.Choice("mode", {"bilinear", "nearest"}) == "nearest")
    sample.mode = GridSample::Mode::kNearest;
  const std::string_view padding = op.Choice("padding_mode", {"zeros", "border", "reflection"});
  if (padding == "border") sample.padding = GridSample::Padding::kEdge;
  if (padding == "reflection") sample.padding = GridSample::Padding::kReflect;
  const Image image(op, b, op.Input("X"), "");
  op.SetOutput("Output", image.Restored(b.Apply(sample, {image.pixels(), op.Input("Grid")})));
}

void ConvertAffineGrid(Site& op, GraphBuilder& b) {
  const Dims shape = op.Sizes("output_shape", {"OutputShape"});
  Require(shape.size() == 4 || shape.size() == 5, "output_shape must hold 4 or 5 sizes, got {}",
          Listed(shape));
  op.SetOutput("Output", compose::AffineGrid(b, op.Input("Theta"), {shape.begin() + 2, shape.end()},
                                             ReadUnits(op)));
}

}  // namespace

Family SamplingConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"affine_grid", ConvertAffineGrid},
      {"bicubic_interp", ConvertInterpolation<1>},
      {"bicubic_interp_v2", ConvertInterpolation<2>},
      {"bilinear_interp", ConvertInterpolation<1>},
      {"bilinear_interp_v2", ConvertInterpolation<2>},
      {"grid_sampler", ConvertGridSampler},
      {"linear_interp", ConvertInterpolation<1>},
      {"linear_interp_v2", ConvertInterpolation<2>},
      {"nearest_interp", ConvertInterpolation<1>},
      {"nearest_interp_v2", ConvertInterpolation<2>},
      {"trilinear_interp", ConvertInterpolation<1>},
      {"trilinear_interp_v2", ConvertInterpolation<2>},
  };
  return kTable;
}

Signatures SamplingSignatures() {
  constexpr std::string_view kOperands = "X OutSize SizeTensor Scale";
  constexpr std::string_view kLayout = "data_format data_layout";
  static constexpr PirSignature kTable[] = {
      {"affine_grid", "affine_grid", "Theta output_shape", "", "Output"},
      {"bicubic_interp", "bicubic_interp_v2", kOperands, kLayout},
      {"bilinear_interp", "bilinear_interp_v2", kOperands, kLayout},
      {"grid_sample", "grid_sampler", "X Grid", "", "Output"},
      {"linear_interp", "linear_interp_v2", kOperands, kLayout},
      {"nearest_interp", "nearest_interp_v2", kOperands, kLayout},
      {"trilinear_interp", "trilinear_interp_v2", kOperands, kLayout},
  };
  return kTable;
}

}  // namespace proa::core::paddle
