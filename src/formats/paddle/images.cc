#include "formats/paddle/images.h"

#include "formats/paddle/converters.h"
#include "formats/paddle/operands.h"
#include "ops/compose_layers.h"

// Convolutions, and what they share with the other operators on images.

namespace proa::core::paddle {
namespace {

bool HasChannelsLast(Site& op, std::string_view layout) {
  return op
      .Choice(layout, {"NCHW", "NHWC", "NCDHW", "NDHWC", "NCL", "NLC", "NCW", "NWC", "AnyLayout"})
      .ends_with('C');
}

compose::Filters ReadFilters(Site& op, Value weights) {
  return {weights, {}, op.Int("groups", 1), ReadWindows(op, compose::TapCounts(weights))};
}

void ConvertConv(Site& op, GraphBuilder& b) {
  op.SetOutput("Output", Convolution(op, b, op.Input("Input"), op.Input("Filter")));
}

void ConvertConvTranspose(Site& op, GraphBuilder& b) {
  op.SetOutput("Output", TransposedConvolution(op, b, op.Input("Input"), op.Input("Filter")));
}

/// What is left of a transposed convolution's result along an axis, once its padding is cut off.
compose::Crop WithoutPadding(const Window& window, const Dim& input) {
  const WindowAxis& axis = window.y;
  // Paddle pads as a forward convolution of this input would.
  const Dim total = window.padding == Window::Padding::kExplicit
                        ? axis.pad_before + axis.pad_after
                        : Max(axis.Span(CeilDiv(input, axis.stride)) - input, 0);
  return {window.PadBefore(axis, input), axis.Span(input) - total};
}

void ConvertDeformableConv(Site& op, GraphBuilder& b) {
  op.Ignore({"im2col_step"});
  const auto pixels = [&](Value x) { return x ? Image(op, b, x, "", 2).pixels() : x; };
  const compose::Deformation deformation = {pixels(op.Input("Offset")), pixels(op.Optional("Mask")),
                                            op.Int("deformable_groups", 1)};
  const Value y = compose::ConvolvedDeformed(b, pixels(op.Input("Input")),
                                             ReadFilters(op, op.Input("Filter")), deformation);
  op.SetOutput("Output", compose::ToChannelsFirst(b, y));
}

}  // namespace

Image::Image(Site& op, GraphBuilder& b, Value x, std::string_view layout,
             std::optional<int64_t> spatial_axes)
    : b_(b), was_last_(HasChannelsLast(op, layout)), pixels_(x) {
  Require(!spatial_axes || x.rank() == *spatial_axes + 2, "the input must have {} axes, got {}",
          spatial_axes.value_or(0) + 2, x.type());
  Require(x.rank() >= 2, "the input needs a batch and channels, but is {}", x.type());
  if (!was_last_) pixels_ = compose::ToChannelsLast(b, x);
}

Value Image::Restored(Value y) const { return was_last_ ? y : compose::ToChannelsFirst(b_, y); }

void PinSpelledGrid(GraphBuilder& b, Value x, const Dims& target) {
  if (x.rank() < 4 || target.size() < 4) return;
  const auto is_spelled = [&](int64_t axis) {
    const std::optional<int64_t> size = target.end()[axis].constant();
    return size > 0 && size == DeclaredSize(b, x.dim(axis));
  };
  if (!is_spelled(-2) || !is_spelled(-1)) return;
  for (const Dim& size : {x.dim(-2), x.dim(-1)}) {
    PinnedSize(b, size, Format("the model was exported for one input size, so {}", size));
  }
}

Windows ReadWindows(Site& op, const std::vector<int64_t>& sizes) {
  const size_t axes = sizes.size();
  const std::vector<int64_t> strides = op.Ints("strides", axes, 1);
  std::vector<int64_t> dilations = op.Ints("dilations", axes, 1);
  std::vector<int64_t> pads = op.Ints("paddings");
  const std::string_view mode = op.Choice("padding_algorithm", {"EXPLICIT", "VALID", "SAME"});
  if (pads.empty() || mode != "EXPLICIT") pads.assign(axes, 0);
  Require(pads.size() == axes || pads.size() == 2 * axes,
          "paddings must hold {} or {} integers, got {}", axes, 2 * axes, Listed(pads));

  Windows windows;
  if (mode == "SAME") {
    windows.padding = Window::Padding::kSameUpper;
    dilations.assign(axes, 1);  // Paddle's kernels drop it.
  }
  const bool symmetric = pads.size() == axes;
  for (size_t i = 0; i < axes; ++i) {
    windows.axes.push_back({sizes[i], strides[i], dilations[i], pads[symmetric ? i : 2 * i],
                            pads[symmetric ? i : 2 * i + 1]});
  }
  windows.Validate();
  return windows;
}

Value Convolution(Site& op, GraphBuilder& b, Value input, Value filter) {
  const Image image(op, b, input, "data_format", filter.rank() - 2);
  return image.Restored(compose::Convolved(b, image.pixels(), ReadFilters(op, filter)));
}

Value TransposedConvolution(Site& op, GraphBuilder& b, Value input, Value filter) {
  const Image image(op, b, input, "data_format", filter.rank() - 2);
  const compose::Filters filters = ReadFilters(op, filter);
  const size_t axes = filters.windows.axes.size();
  const std::vector<int64_t> output_padding = op.Ints("output_padding", axes, 0);
  const Dims output_size = op.Sizes("output_size");
  Require(output_size.empty() || output_size.size() == axes,
          "output_size must hold {} sizes, got {}", axes, Listed(output_size));

  std::vector<compose::Crop> crops;
  for (size_t i = 0; i < axes; ++i) {
    Dim& size = crops.emplace_back(WithoutPadding(filters.windows.Along(i), image.size(i))).size;
    if (output_size.empty()) {
      Require(output_padding[i] >= 0, "output_padding must not be negative, got {}",
              Listed(output_padding));
      size = size + output_padding[i];
    } else {
      b.sizes().RequireAtLeast(size + (filters.windows.axes[i].stride - 1), output_size[i],
                               "the largest output_size that the input allows");
      size = b.sizes().RequireAtLeast(output_size[i], size, "output_size");
    }
  }
  return image.Restored(compose::ConvolvedTransposed(b, image.pixels(), filters, crops));
}

Family ImageConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"conv2d", ConvertConv},
      {"conv2d_transpose", ConvertConvTranspose},
      {"conv3d", ConvertConv},
      {"conv3d_transpose", ConvertConvTranspose},
      {"deformable_conv", ConvertDeformableConv},
      {"deformable_conv_v1", ConvertDeformableConv},
      {"depthwise_conv2d", ConvertConv},
      {"depthwise_conv2d_transpose", ConvertConvTranspose},
  };
  return kTable;
}

Signatures ImageSignatures() {
  static constexpr PirSignature kTable[] = {
      {"conv2d", "conv2d", "Input Filter", "", "Output"},
      {"conv2d_transpose", "conv2d_transpose", "Input Filter output_size", "", "Output"},
      {"conv3d", "conv3d", "Input Filter", "", "Output"},
      {"conv3d_transpose", "conv3d_transpose", "Input Filter", "", "Output"},
      {"deformable_conv", "deformable_conv", "Input Offset Filter Mask", "", "Output"},
      {"depthwise_conv2d", "depthwise_conv2d", "Input Filter", "", "Output"},
      {"depthwise_conv2d_transpose", "conv2d_transpose", "Input Filter output_size", "", "Output"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
