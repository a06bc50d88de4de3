#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/onnx/converters.h"
#include "ops/layers.h"
#include "ops/resampling.h"

// Convolution, pooling and resizing. A signal with one spatial axis is an image of one row.

namespace proa::core::onnx {
namespace {

size_t SpatialRank(Value x) {
  Require<UnsupportedError>(x.rank() == 3 || x.rank() == 4,
                            "only 1 or 2 spatial axes are supported, got {}", x.type());
  return x.rank() - 2;
}

/// For inputs and weights alike, both with their channels first.
Value WithRows(GraphBuilder& b, Value x) {
  return SpatialRank(x) == 1 ? compose::Unsqueeze(b, x, {2}) : x;
}

/// Applies a channels-last operator to input 0, followed by `operands`.
void ApplyToImage(Site& op, GraphBuilder& b, Op image_op, Values operands = {}) {
  const Value x = op.Input(0);
  operands.insert(operands.begin(), compose::ToChannelsLast(b, WithRows(b, x)));
  const Value y = compose::ToChannelsFirst(b, b.Apply(std::move(image_op), std::move(operands)));
  op.SetOutput(SpatialRank(x) == 1 ? compose::Squeeze(b, y, {2}) : y);
}

/// An attribute with a value per spatial axis, as rows and columns.
std::array<int64_t, 2> RowsAndColumns(Site& op, std::string_view name, int64_t fallback) {
  const std::vector<int64_t> values = op.Ints(name, SpatialRank(op.Input(0)), fallback);
  return {values.size() == 2 ? values[0] : fallback, values.back()};
}

Window ReadWindow(Site& op, std::array<int64_t, 2> size) {
  const size_t rank = SpatialRank(op.Input(0));
  const auto stride = RowsAndColumns(op, "strides", 1);
  const auto dilation = RowsAndColumns(op, "dilations", 1);
  std::vector<int64_t> pads = op.Ints("pads", 2 * rank, 0);
  if (rank == 1) pads = {0, pads[0], 0, pads[1]};
  const std::string_view mode =
      op.Choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode != "NOTSET" && !mode.empty()) std::ranges::fill(pads, 0);

  Window window = {.y = {size[0], stride[0], dilation[0], pads[0], pads[2]},
                   .x = {size[1], stride[1], dilation[1], pads[1], pads[3]}};
  if (mode == "SAME_UPPER") window.padding = Window::Padding::kSameUpper;
  if (mode == "SAME_LOWER") window.padding = Window::Padding::kSameLower;
  window.Validate();
  return window;
}

/// The window of a convolution, whose size its weights give.
Window ReadFilterWindow(Site& op, Value weights) {
  Require(op.Input(1).rank() == op.Input(0).rank(), "the weights {} do not fit the input {}",
          op.Input(1).type(), op.Input(0).type());
  const std::array<int64_t, 2> size = idioms::FilterSize(weights);
  Require(!op.Has("kernel_shape") || RowsAndColumns(op, "kernel_shape", 1) == size,
          "kernel_shape does not match the weights {}", weights.type());
  return ReadWindow(op, size);
}

void ConvertConv(Site& op, GraphBuilder& b) {
  const Value weights = WithRows(b, op.Input(1));
  const Conv conv = {.window = ReadFilterWindow(op, weights), .groups = op.Int("group", 1)};
  ApplyToImage(op, b, conv, {compose::ConvWeights(b, weights), op.Optional(2)});
}

/// Replaces the padding by that which gives the output the size that the node asks for.
void PadToOutputSize(Site& op, Value image, ConvTranspose& conv) {
  const bool explicit_size = op.Has("output_shape");
  const Window::Padding mode = std::exchange(conv.window.padding, Window::Padding::kExplicit);
  if (!explicit_size && mode == Window::Padding::kExplicit) return;
  const auto output_shape = RowsAndColumns(op, "output_shape", 1);
  for (const int index : {0, 1}) {
    WindowAxis& axis = index == 0 ? conv.window.y : conv.window.x;
    const Dim& input = image.dim(2 + index);
    const Dim wanted = explicit_size ? output_shape[index] : input * axis.stride;
    const Dim unpadded = (input - 1) * axis.stride + axis.extent() + conv.output_padding[index];
    const std::optional<int64_t> total = (unpadded - wanted).constant();
    Require<UnsupportedError>(total >= 0, "{} that asks for {} outputs out of {} is not supported",
                              explicit_size ? "an output_shape" : "an auto_pad", wanted, unpadded);
    axis.pad_before = mode == Window::Padding::kSameUpper ? *total / 2 : *total - *total / 2;
    axis.pad_after = *total - axis.pad_before;
  }
}

void ConvertConvTranspose(Site& op, GraphBuilder& b) {
  const Value weights = WithRows(b, op.Input(1));
  ConvTranspose conv = {.window = ReadFilterWindow(op, weights),
                        .groups = op.Int("group", 1),
                        .output_padding = RowsAndColumns(op, "output_padding", 0)};
  PadToOutputSize(op, WithRows(b, op.Input(0)), conv);
  ApplyToImage(op, b, conv,
               {compose::ConvTransposeWeights(b, weights, conv.groups), op.Optional(2)});
}

Pool ReadPool(Site& op, PoolKind kind) {
  Require(op.Has("kernel_shape"), "attribute 'kernel_shape' is missing");
  return {.kind = kind,
          .window = ReadWindow(op, RowsAndColumns(op, "kernel_shape", 1)),
          .rounding = op.Flag("ceil_mode") ? Pool::Rounding::kCeilInside : Pool::Rounding::kFloor};
}

void ConvertMaxPool(Site& op, GraphBuilder& b) {
  op.Ignore({"storage_order"});  // It concerns only the output of indices.
  ApplyToImage(op, b, ReadPool(op, PoolKind::kMax));
}

void ConvertAveragePool(Site& op, GraphBuilder& b) {
  Pool pool = ReadPool(op, PoolKind::kAverage);
  if (op.Flag("count_include_pad")) pool.divisor = Pool::Divisor::kPadded;
  ApplyToImage(op, b, pool);
}

/// The output size of every axis, and its scale where the node gives one, else 0.
struct Target {
  Dims sizes;
  std::vector<float> scales;
};

/// The axes that a node's `count` scales or sizes are for.
std::vector<int64_t> ResizedAxes(Site& op, size_t count) {
  const int64_t rank = op.Input(0).rank();
  std::vector<int64_t> axes = op.Has("axes") ? op.Ints("axes") : idioms::AxisRange(0, rank);
  Require(axes.size() == count, "there are {} scales or sizes for {} axes", count, axes.size());
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, rank);
  return axes;
}

Target TargetOfScales(Site& op, const std::vector<float>& scales) {
  const Value x = op.Input(0);
  Target target = {x.shape(), std::vector<float>(x.rank(), 1)};
  const std::vector<int64_t> axes = ResizedAxes(op, scales.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    Require(scales[i] > 0 && std::isfinite(scales[i]), "scales must be positive, got {}",
            Listed(scales));
    if (scales[i] != 1) target.sizes[axes[i]] = Scaled(x.dim(axes[i]), scales[i]);
    target.scales[axes[i]] = scales[i];
  }
  return target;
}

Target TargetOfSizes(Site& op, const Dims& sizes) {
  const Value x = op.Input(0);
  Target target = {x.shape(), std::vector<float>(x.rank(), 0)};
  const std::vector<int64_t> axes = ResizedAxes(op, sizes.size());
  for (size_t i = 0; i < axes.size(); ++i) target.sizes[axes[i]] = sizes[i];
  return target;
}

void ApplyResize(Site& op, GraphBuilder& b, Resize resize, const Target& target) {
  const Value x = op.Input(0);
  const bool has_rows = SpatialRank(x) == 2;
  const auto kept = [&](int64_t axis) { return target.sizes[axis] == x.dim(axis); };
  const bool channels_last = has_rows && !kept(1) && kept(3);
  for (const int64_t axis : {0, channels_last ? 3 : 1}) {
    Require<UnsupportedError>(target.scales[axis] == 0 || target.scales[axis] == 1,
                              "resizing the batch or the channels is not supported");
    b.sizes().RequireEqual(target.sizes[axis], x.dim(axis), "the resized batch or channel count");
  }
  const int64_t columns = channels_last ? 2 : x.rank() - 1;
  resize.size = {has_rows ? target.sizes[columns - 1] : 1, target.sizes[columns]};
  resize.scale = {has_rows ? target.scales[columns - 1] : 1, target.scales[columns]};
  if (channels_last) return op.SetOutput(b.Apply(resize, {x}));
  ApplyToImage(op, b, resize);
}

/// Upsample, and Resize before opset 11.
void ConvertUpsample(Site& op, GraphBuilder& b) {
  std::vector<float> scales;
  if (op.Has("scales")) {
    for (const double scale : op.Floats("scales")) scales.push_back(static_cast<float>(scale));
  } else {
    scales = idioms::ConstantFloats(op.Input(1), "scales");
  }
  Resize resize = {.mapping = Resize::Mapping::kAsymmetric};
  if (op.Choice("mode", {"nearest", "linear"}) == "nearest") {
    // These opsets leave the rounding open. ONNX Runtime rounds up on an axis that shrinks.
    const bool shrinks = std::ranges::any_of(scales, [](float scale) { return scale < 1; });
    const bool grows = std::ranges::any_of(scales, [](float scale) { return scale > 1; });
    Require<UnsupportedError>(!shrinks || !grows,
                              "scales {} that both shrink and grow are supported from opset 11",
                              Listed(scales));
    resize.mode = shrinks ? Resize::Mode::kCeil : Resize::Mode::kFloor;
  }
  ApplyResize(op, b, resize, TargetOfScales(op, scales));
}

Resize::Mode ReadResizeMode(Site& op) {
  const std::string_view rounding =
      op.Choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  if (op.Choice("mode", {"nearest", "linear"}) == "linear") return Resize::Mode::kLinear;
  if (rounding == "floor") return Resize::Mode::kFloor;
  if (rounding == "ceil") return Resize::Mode::kCeil;
  return rounding == "round_prefer_ceil" ? Resize::Mode::kRoundHalfUp
                                         : Resize::Mode::kRoundHalfDown;
}

Resize::Mapping ReadResizeMapping(Site& op) {
  const std::string_view name =
      op.Choice("coordinate_transformation_mode",
                {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"});
  if (name == "half_pixel") return Resize::Mapping::kHalfPixel;
  if (name == "pytorch_half_pixel") return Resize::Mapping::kHalfPixelOrZero;
  return name == "align_corners" ? Resize::Mapping::kAlignCorners : Resize::Mapping::kAsymmetric;
}

void ConvertResize(Site& op, GraphBuilder& b) {
  if (op.opset() < 11) return ConvertUpsample(op, b);
  enum Input { kRegion = 1, kScales, kSizes };
  // These concern only the cubic mode and tf_crop_and_resize, which are refused.
  op.Ignore({"cubic_coeff_a", "exclude_outside", "extrapolation_value"});
  op.IgnoreInput(kRegion);
  op.Expect("antialias", 0);
  op.Choice("keep_aspect_ratio_policy", {"stretch"});
  const Resize resize = {.mode = ReadResizeMode(op), .mapping = ReadResizeMapping(op)};
  const Value scales = op.Optional(kScales);
  op.IgnoreInput(kSizes);  // Beside scales, it can only be empty.
  ApplyResize(op, b, resize,
              scales && Product(scales.shape()) != 0
                  ? TargetOfScales(op, idioms::ConstantFloats(scales, "scales"))
                  : TargetOfSizes(op, b.ToSizes(op.Input(kSizes))));
}

}  // namespace

Family ImageConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"AveragePool", ConvertAveragePool},
      {"Conv", ConvertConv},
      {"ConvTranspose", ConvertConvTranspose},
      {"MaxPool", ConvertMaxPool},
      {"Resize", ConvertResize},
      {"Upsample", ConvertUpsample},
  };
  return kTable;
}

}  // namespace proa::core::onnx
