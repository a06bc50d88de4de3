#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/paddle/converters.h"
#include "ops/layers.h"
#include "ops/resampling.h"

// Convolution, pooling and resizing.

namespace proa::core::paddle {
namespace {

/// An image operator's input, with its channels last, and the way back to the program's layout.
class Image {
 public:
  Image(Site& op, GraphBuilder& b, std::string_view slot, std::string_view layout = "data_format")
      : b_(b), was_last_(op.ChannelsLast(layout)), pixels_(op.Input(slot)) {
    Require(pixels_.rank() == 4, "the input must have 4 axes, got {}", pixels_.type());
    if (!was_last_) pixels_ = compose::ToChannelsLast(b, pixels_);
  }

  Value pixels() const { return pixels_; }
  /// Axis 0 is the rows, and axis 1 the columns.
  const Dim& size(int axis) const { return pixels_.dim(1 + axis); }
  Value Restored(Value y) const { return was_last_ ? y : compose::ToChannelsFirst(b_, y); }

 private:
  GraphBuilder& b_;
  bool was_last_;
  Value pixels_;
};

Window ReadWindow(Site& op, std::array<int64_t, 2> size) {
  const std::vector<int64_t> stride = op.Ints("strides", 2, 1);
  std::vector<int64_t> dilation = op.Ints("dilations", 2, 1);
  std::vector<int64_t> pads = op.Ints("paddings");
  if (pads.size() == 2) pads = {pads[0], pads[0], pads[1], pads[1]};
  const std::string_view mode = op.Choice("padding_algorithm", {"EXPLICIT", "VALID", "SAME"});
  if (pads.empty() || mode != "EXPLICIT") pads.assign(4, 0);
  Require(pads.size() == 4, "paddings must hold 2 or 4 integers, got {}", Listed(pads));
  if (mode == "SAME") dilation = {1, 1};  // Paddle's kernels drop it.

  const Window window = {
      .y = {size[0], stride[0], dilation[0], pads[0], pads[1]},
      .x = {size[1], stride[1], dilation[1], pads[2], pads[3]},
      .padding = mode == "SAME" ? Window::Padding::kSameUpper : Window::Padding::kExplicit};
  window.Validate();
  return window;
}

void ConvertConv(Site& op, GraphBuilder& b) {
  const Image image(op, b, "Input");
  const Value filter = op.Input("Filter");
  const Conv conv = {.window = ReadWindow(op, idioms::FilterSize(filter)),
                     .groups = op.Int("groups", 1)};
  const Value y = b.Apply(conv, {image.pixels(), compose::ConvWeights(b, filter)});
  op.SetOutput("Output", image.Restored(y));
}

/// The part of a transposed convolution's unpadded result that is kept, along one axis.
struct Crop {
  Dim start;
  Dim size;
};

Crop CropOf(const WindowAxis& axis, bool same, const Dim& input) {
  Dim before = axis.pad_before;
  Dim total = axis.pad_before + axis.pad_after;
  if (same) {
    // Paddle pads as a forward convolution of this input would.
    total = Max((CeilDiv(input, axis.stride) - 1) * axis.stride + axis.size - input, 0);
    before = FloorDiv(total, 2);
  }
  return {before, (input - 1) * axis.stride + axis.extent() - total};
}

/// For padding that depends on the input's size, which ConvTranspose cannot take: computes the
/// largest result that could be wanted, and crops it.
Value TransposeAndCrop(GraphBuilder& b, const Image& image, Value weights, ConvTranspose conv,
                       const Dims& output_size) {
  const Window window = conv.window;
  const std::array<int64_t, 2> output_padding = conv.output_padding;
  conv.window.padding = Window::Padding::kExplicit;
  for (WindowAxis* axis : {&conv.window.y, &conv.window.x}) axis->pad_before = axis->pad_after = 0;
  if (!output_size.empty()) conv.output_padding = {window.y.stride - 1, window.x.stride - 1};
  Value y = b.Apply(conv, {image.pixels(), weights});
  for (const int index : {0, 1}) {
    const WindowAxis& axis = index == 0 ? window.y : window.x;
    const Crop crop = CropOf(axis, window.padding != Window::Padding::kExplicit, image.size(index));
    Dim size = crop.size + output_padding[index];
    if (!output_size.empty()) {
      size = b.sizes().RequireAtLeast(output_size[index], crop.size, "output_size");
      b.sizes().RequireAtLeast(crop.size + (axis.stride - 1), size,
                               "the largest output_size that the input allows");
    }
    y = compose::Sliced(b, y, 1 + index, crop.start, crop.start + size);
  }
  return y;
}

void ConvertConvTranspose(Site& op, GraphBuilder& b) {
  const Image image(op, b, "Input");
  const Value filter = op.Input("Filter");
  const std::vector<int64_t> output_padding = op.Ints("output_padding", 2, 0);
  const ConvTranspose conv = {.window = ReadWindow(op, idioms::FilterSize(filter)),
                              .groups = op.Int("groups", 1),
                              .output_padding = {output_padding[0], output_padding[1]}};
  const Value weights = compose::ConvTransposeWeights(b, filter, conv.groups);
  const Dims output_size = op.Sizes("output_size");
  Require(output_size.empty() || output_size.size() == 2, "output_size must hold 2 sizes, got {}",
          Listed(output_size));
  const bool is_fixed = output_size.empty() && conv.window.padding == Window::Padding::kExplicit;
  const Value y = is_fixed ? b.Apply(conv, {image.pixels(), weights})
                           : TransposeAndCrop(b, image, weights, conv, output_size);
  op.SetOutput("Output", image.Restored(y));
}

Pool SlidingPool(Site& op, PoolKind kind, std::array<int64_t, 2> size) {
  const Pool pool = {
      .kind = kind,
      .window = ReadWindow(op, size),
      .rounding = op.Flag("ceil_mode") ? Pool::Rounding::kCeil : Pool::Rounding::kFloor,
      .divisor =
          op.Flag("exclusive", true) ? Pool::Divisor::kInside : Pool::Divisor::kLeadingPadded};
  // Paddle then adds a window that lies wholly outside the image, for some sizes.
  const bool skips = pool.window.y.stride > size[0] || pool.window.x.stride > size[1];
  Require<UnsupportedError>(
      !skips || pool.rounding == Pool::Rounding::kFloor ||
          pool.window.padding == Window::Padding::kExplicit,
      "ceil_mode with SAME padding is not supported for strides larger than the window");
  return pool;
}

void ApplyPool(Site& op, GraphBuilder& b, PoolKind kind) {
  const Image image(op, b, "X");
  const bool global = op.Flag("global_pooling");
  const bool adaptive = op.Flag("adaptive") || global;
  std::vector<int64_t> size = op.FixedInts("ksize");
  if (global) size = {1, 1};
  Require(size.size() == 2, "ksize must hold 2 sizes, got {}", Listed(size));
  if (adaptive) op.Ignore({"ceil_mode", "exclusive", "padding_algorithm", "paddings", "strides"});

  Value y;
  if (!adaptive) {
    y = b.Apply(SlidingPool(op, kind, {size[0], size[1]}), {image.pixels()});
  } else if (size[0] != 1 || size[1] != 1) {
    y = b.Apply(AdaptivePool{kind, {size[0], size[1]}}, {image.pixels()});
  } else {
    const Reduce::Fn fn = kind == PoolKind::kMax ? Reduce::Fn::kMax : Reduce::Fn::kMean;
    y = compose::Reduced(b, image.pixels(), fn, {1, 2}, /*keep_axes=*/true);
  }
  op.SetOutput(image.Restored(y));
}

void ConvertPool(Site& op, GraphBuilder& b) {
  const bool is_max = op.Choice("pooling_type", {"max", "avg"}) == "max";
  // Paddle's CPU kernel then slides a window of the output's size, so there is no answer to match.
  // Its own adaptive_max_pool2d is exported as max_pool2d_with_index.
  Require<UnsupportedError>(!is_max || !op.Flag("adaptive") || op.Flag("global_pooling"),
                            "pooling_type 'max' with adaptive is not supported");
  ApplyPool(op, b, is_max ? PoolKind::kMax : PoolKind::kAverage);
}

void ConvertMaxPoolWithIndex(Site& op, GraphBuilder& b) { ApplyPool(op, b, PoolKind::kMax); }

/// For rows and columns, or 0 if there is none.
std::array<float, 2> ReadScale(Site& op) {
  const std::vector<double> attribute = op.Floats("scale");
  std::vector<float> scale(attribute.begin(), attribute.end());
  if (const Value tensor = op.Optional("Scale")) scale = idioms::ConstantFloats(tensor, "Scale");
  Require(scale.size() <= 2 && std::ranges::all_of(scale, [](float s) { return std::isfinite(s); }),
          "scale must hold 1 or 2 finite numbers, got {}", Listed(scale));
  if (scale.empty() || std::ranges::min(scale) <= 0) return {};
  return {scale.front(), scale.back()};
}

void ReadResizedSize(Site& op, const Image& image, Resize& resize) {
  Dims size = {op.Int("out_h", 0), op.Int("out_w", 0)};
  op.Ignore({"out_d"});
  const bool has_size_list = !op.Inputs("SizeTensor").empty();
  // A scale sets the step between samples even where OutSize sets their number.
  resize.scale = ReadScale(op);
  if (has_size_list) resize.scale = {};
  if (has_size_list || op.Optional("OutSize")) {
    size = op.Sizes("size", {"SizeTensor", "OutSize"});
    Require(size.size() == 2, "the output size must hold 2 sizes, got {}", Listed(size));
  } else if (resize.scale[0] > 0) {
    size = {Scaled(image.size(0), resize.scale[0]), Scaled(image.size(1), resize.scale[1])};
  }
  resize.size = {size[0], size[1]};
}

template <bool kLinear>
void ConvertInterpolation(Site& op, GraphBuilder& b) {
  op.Choice("interp_method", {kLinear ? "bilinear" : "nearest"});
  const bool align_corners = op.Flag("align_corners", true);
  const bool half_pixel = op.Int("align_mode", 1) == 0 && kLinear;
  Resize resize = {.mapping = Resize::Mapping::kAsymmetric, .rounded_step = true};
  if (half_pixel) resize.mapping = Resize::Mapping::kHalfPixelOrZero;
  if (align_corners) resize.mapping = Resize::Mapping::kAlignCorners;
  if (!kLinear) resize.mode = align_corners ? Resize::Mode::kRoundHalfUp : Resize::Mode::kFloor;
  const Image image(op, b, "X", "data_layout");
  ReadResizedSize(op, image, resize);
  op.SetOutput(image.Restored(b.Apply(resize, {image.pixels()})));
}

}  // namespace

Family ImageConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"bilinear_interp", ConvertInterpolation<true>},
      {"bilinear_interp_v2", ConvertInterpolation<true>},
      {"conv2d", ConvertConv},
      {"conv2d_transpose", ConvertConvTranspose},
      {"depthwise_conv2d", ConvertConv},
      {"depthwise_conv2d_transpose", ConvertConvTranspose},
      {"max_pool2d_with_index", ConvertMaxPoolWithIndex},
      {"nearest_interp", ConvertInterpolation<false>},
      {"nearest_interp_v2", ConvertInterpolation<false>},
      {"pool2d", ConvertPool},
  };
  return kTable;
}

}  // namespace proa::core::paddle
