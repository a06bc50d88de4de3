#include <algorithm>

#include "formats/onnx/converters.h"
#include "ops/compose_pixels.h"
#include "ops/compose_resampling.h"

// Resizing, and sampling on a grid.

namespace proa::core::onnx {
namespace {

using namespace compose;

/// What a node makes of each axis of its input.
class Target {
 public:
  Target(Site& op, GraphBuilder& b) : b_(b), x_(op.Input(0)), listed_(op.Ints("axes")) {
    if (listed_.empty()) listed_ = idioms::AxisRange(0, x_.rank());
    for (int64_t& axis : listed_) axis = NormalizeAxis(axis, x_.rank());
    for (const Dim& size : x_.shape()) axes_.push_back({size});
  }

  void SetScales(Value scales) {
    const Values each = Split(b_, CastTo(b_, scales, DType::kFloat32), 0, Dims(listed_.size(), 1));
    for (size_t i = 0; i < listed_.size(); ++i) {
      const Value scale = Reshaped(b_, each[i], {});
      axes_[listed_[i]] = {ScaledBy(b_, x_.dim(listed_[i]), scale), scale};
    }
  }

  void SetSizes(const Dims& sizes) {
    Require(sizes.size() == listed_.size(), "there are {} sizes for {} axes", sizes.size(),
            listed_.size());
    for (size_t i = 0; i < listed_.size(); ++i) axes_[listed_[i]].size = sizes[i];
  }

  /// Gives all the listed axes the least or the greatest of the scales that their sizes imply.
  void KeepAspectRatio(Reduce::Fn choice) {
    Dims from;
    Dims to;
    for (const int64_t axis : listed_) {
      from.push_back(x_.dim(axis));
      to.push_back(axes_[axis].size);
    }
    const Value before = CastTo(b_, b_.FromSizes(from), DType::kFloat32);
    const Value scales = Div(b_, CastTo(b_, b_.FromSizes(to), DType::kFloat32), before);
    const Value scale = Reduced(b_, scales, choice, {0}, /*keep_axes=*/false);
    const Value after = Mapped(b_, Unary::Fn::kRoundAway, Mul(b_, before, scale));
    SetSizes(b_.ToSizes(CastTo(b_, after, DType::kInt64)));
    for (const int64_t axis : listed_) axes_[axis].scale = scale;
  }

  /// All the starts, and then all the ends.
  void SetRegion(Value region) {
    const Value pairs = Reshaped(b_, CastTo(b_, region, DType::kFloat32), {2, std::ssize(listed_)});
    const Values each = Split(b_, pairs, 1, Dims(listed_.size(), 1));
    for (size_t i = 0; i < listed_.size(); ++i)
      axes_[listed_[i]].region = Reshaped(b_, each[i], {2});
  }

  Value Apply(const Interpolate& filter) {
    const auto stays = [&](int64_t axis) { return axes_[axis].size == x_.dim(axis); };
    if (x_.rank() < 3 || (!stays(1) && stays(x_.rank() - 1))) return Resized(b_, x_, axes_, filter);
    if (!stays(0) || !stays(1)) PinBatchAndChannels();
    std::rotate(axes_.begin() + 1, axes_.begin() + 2, axes_.end());
    return ToChannelsFirst(b_, Resized(b_, ToChannelsLast(b_, x_), axes_, filter));
  }

 private:
  /// A model that was traced at one batch size has that among its sizes. To resample the batch
  /// for any other would be no use, and would keep the node off its kernel.
  void PinBatchAndChannels() {
    for (const int64_t axis : {0, 1}) {
      ResizedAxis& target = axes_[axis];
      if (target.scale || target.region || (target.size - x_.dim(axis)).constant()) continue;
      b_.sizes().RequireEqual(target.size, x_.dim(axis), "the resized batch or channel count");
      target.size = x_.dim(axis);
    }
  }

  GraphBuilder& b_;
  Value x_;
  /// The axes that the node's scales, sizes and region are for.
  std::vector<int64_t> listed_;
  std::vector<ResizedAxis> axes_;
};

/// Upsample, and Resize before opset 11.
void ConvertUpsample(Site& op, GraphBuilder& b) {
  const std::vector<double> listed = op.Floats("scales");
  const Value scales = listed.empty() ? op.Input(1) : Vector(b, {listed.begin(), listed.end()});
  Interpolate filter = {.mapping = Resize::Mapping::kAsymmetric};
  if (op.Choice("mode", {"nearest", "linear", "bilinear"}) == "nearest") {
    filter.mode = Resize::Mode::kFloor;
  }
  if (filter.mode == Resize::Mode::kFloor && op.opset() == 10) {
    // This opset leaves the rounding open. ONNX Runtime rounds up on an axis that shrinks.
    const std::vector<float> known = idioms::ConstantFloats(scales, "scales");
    const bool shrinks = std::ranges::any_of(known, [](float scale) { return scale < 1; });
    const bool grows = std::ranges::any_of(known, [](float scale) { return scale > 1; });
    Require<UnsupportedError>(!shrinks || !grows,
                              "scales {} that both shrink and grow are supported from opset 11",
                              Listed(known));
    if (shrinks) filter.mode = Resize::Mode::kCeil;
  }
  Target target(op, b);
  target.SetScales(scales);
  op.SetOutput(target.Apply(filter));
}

Resize::Mode ReadResizeMode(Site& op) {
  const std::string_view rounding =
      op.Choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  const std::string_view mode = op.Choice("mode", {"nearest", "linear", "cubic"});
  if (mode == "linear") return Resize::Mode::kLinear;
  if (mode == "cubic") return Resize::Mode::kCubic;
  if (rounding == "floor") return Resize::Mode::kFloor;
  if (rounding == "ceil") return Resize::Mode::kCeil;
  return rounding == "round_prefer_ceil" ? Resize::Mode::kRoundHalfUp
                                         : Resize::Mode::kRoundHalfDown;
}

/// Empty for tf_crop_and_resize, which has a region instead.
std::optional<Resize::Mapping> ReadResizeMapping(Site& op) {
  const std::string_view name =
      op.Choice("coordinate_transformation_mode",
                {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                 "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  if (name == "half_pixel") return Resize::Mapping::kHalfPixel;
  if (name == "half_pixel_symmetric") return Resize::Mapping::kHalfPixelCentred;
  if (name == "pytorch_half_pixel") return Resize::Mapping::kHalfPixelOrZero;
  if (name == "align_corners") return Resize::Mapping::kAlignCorners;
  if (name == "asymmetric") return Resize::Mapping::kAsymmetric;
  if (name == "tf_half_pixel_for_nn") return Resize::Mapping::kPixelCentres;
  return std::nullopt;
}

void ConvertResize(Site& op, GraphBuilder& b) {
  if (op.opset() < 11) return ConvertUpsample(op, b);
  enum Input { kRegion = 1, kScales, kSizes };
  const std::optional<Resize::Mapping> mapping = ReadResizeMapping(op);
  const Interpolate filter = {.mode = ReadResizeMode(op),
                              .mapping = mapping.value_or(Resize::Mapping::kHalfPixel),
                              .cubic_slope = op.Float("cubic_coeff_a", -0.75F),
                              .antialias = op.Flag("antialias"),
                              .excludes_outside = op.Flag("exclude_outside"),
                              .outside = op.Float("extrapolation_value", 0)};
  const std::string_view policy =
      op.Choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const Value scales = op.Optional(kScales);
  op.IgnoreInput(kSizes);  // Beside scales, it can only be empty.
  op.IgnoreInput(kRegion);

  Target target(op, b);
  if (scales && Product(scales.shape()) != 0) {
    target.SetScales(scales);
  } else {
    target.SetSizes(b.ToSizes(op.Input(kSizes)));
    if (policy != "stretch") {
      target.KeepAspectRatio(policy == "not_larger" ? Reduce::Fn::kMin : Reduce::Fn::kMax);
    }
  }
  if (!mapping) target.SetRegion(op.Input(kRegion));
  op.SetOutput(target.Apply(filter));
}

GridSample::Units ReadUnits(Site& op) {
  return op.Flag("align_corners") ? GridSample::Units::kCentres : GridSample::Units::kEdges;
}

void ConvertGridSample(Site& op, GraphBuilder& b) {
  GridSample sample = {.units = ReadUnits(op)};
  const std::string_view mode =
      op.Choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  if (mode == "nearest") sample.mode = GridSample::Mode::kNearest;
  if (mode.ends_with("cubic")) sample.mode = GridSample::Mode::kCubic;
  const std::string_view padding = op.Choice("padding_mode", {"zeros", "border", "reflection"});
  if (padding == "border") sample.padding = GridSample::Padding::kEdge;
  if (padding == "reflection") sample.padding = GridSample::Padding::kReflect;
  op.SetOutput(ToChannelsFirst(b, b.Apply(sample, {ToChannelsLast(b, op.Input(0)), op.Input(1)})));
}

void ConvertAffineGrid(Site& op, GraphBuilder& b) {
  const Dims shape = b.ToSizes(op.Input(1));
  Require(shape.size() > 2, "the size must have spatial axes, got {}", Listed(shape));
  op.SetOutput(AffineGrid(b, op.Input(0), {shape.begin() + 2, shape.end()}, ReadUnits(op)));
}

}  // namespace

Family SamplingConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"AffineGrid", ConvertAffineGrid},
      {"GridSample", ConvertGridSample},
      {"Resize", ConvertResize},
      {"Upsample", ConvertUpsample},
  };
  return kTable;
}

}  // namespace proa::core::onnx
