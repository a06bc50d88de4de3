#include "formats/onnx/images.h"

#include <algorithm>

#include "formats/onnx/converters.h"
#include "ops/compose_layers.h"
#include "ops/compose_pixels.h"
#include "ops/compose_quantization.h"
#include "ops/compose_resampling.h"

// Operators that slide a window over a signal, an image or a volume.

namespace proa::core::onnx {
namespace {

using namespace compose;

Windows ReadWindows(Site& op, const std::vector<int64_t>& sizes) {
  const size_t axes = sizes.size();
  const std::vector<int64_t> strides = op.Ints("strides", axes, 1);
  const std::vector<int64_t> dilations = op.Ints("dilations", axes, 1);
  std::vector<int64_t> pads = op.Ints("pads", 2 * axes, 0);
  const std::string_view mode =
      op.Choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode != "NOTSET" && !mode.empty()) std::ranges::fill(pads, 0);

  Windows windows;
  for (size_t i = 0; i < axes; ++i) {
    windows.axes.push_back({sizes[i], strides[i], dilations[i], pads[i], pads[axes + i]});
  }
  if (mode == "SAME_UPPER") windows.padding = Window::Padding::kSameUpper;
  if (mode == "SAME_LOWER") windows.padding = Window::Padding::kSameLower;
  windows.Validate();
  return windows;
}

Filters ReadFilters(Site& op, Value x, Value weights, Value bias) {
  Require(weights.rank() == x.rank(), "the weights {} do not fit the input {}", weights.type(),
          x.type());
  const std::vector<int64_t> sizes = TapCounts(weights);
  Require(!op.Has("kernel_shape") || op.Ints("kernel_shape") == sizes,
          "kernel_shape does not match the weights {}", weights.type());
  return {weights, bias, op.Int("group", 1), ReadWindows(op, sizes)};
}

void ConvertConv(Site& op, GraphBuilder& b) {
  op.SetOutput(Convolution(op, b, op.Input(0), op.Input(1), op.Optional(2)));
}

/// The part of a transposed convolution's result that the node asks for, along each axis.
std::vector<Crop> ReadCrops(Site& op, Value x, const Windows& windows) {
  const size_t axes = windows.axes.size();
  const std::vector<int64_t> output_padding = op.Ints("output_padding", axes, 0);
  Require(std::ranges::min(output_padding) >= 0, "output_padding must not be negative, got {}",
          Listed(output_padding));
  std::vector<int64_t> output_shape = op.Ints("output_shape");
  if (output_shape.size() == axes + 2)
    output_shape.erase(output_shape.begin(), output_shape.begin() + 2);
  Require(output_shape.empty() || output_shape.size() == axes,
          "output_shape must hold {} sizes, got {}", axes, Listed(output_shape));

  std::vector<Crop> crops;
  for (size_t i = 0; i < axes; ++i) {
    const WindowAxis& axis = windows.axes[i];
    const Dim& input = x.shape()[2 + i];
    const Dim whole = axis.Span(input) + output_padding[i];
    if (output_shape.empty() && windows.padding == Window::Padding::kExplicit) {
      crops.push_back({axis.pad_before, whole - (axis.pad_before + axis.pad_after)});
      continue;
    }
    const Dim size = output_shape.empty() ? input * axis.stride : output_shape[i];
    const Dim excess = Max(whole - size, 0);
    const bool upper = windows.padding == Window::Padding::kSameUpper;
    crops.push_back({upper ? FloorDiv(excess, 2) : CeilDiv(excess, 2), size});
  }
  return crops;
}

void ConvertConvTranspose(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  const Filters filters = ReadFilters(op, x, op.Input(1), op.Optional(2));
  const std::vector<Crop> crops = ReadCrops(op, x, filters.windows);
  op.SetOutput(ToChannelsFirst(b, ConvolvedTransposed(b, ToChannelsLast(b, x), filters, crops)));
}

void ConvertDeformConv(Site& op, GraphBuilder& b) {
  enum Input { kInput, kWeights, kOffsets, kBias, kMask };
  const auto pixels = [&](Value x) { return x ? ToChannelsLast(b, x) : x; };
  const Value x = op.Input(kInput);
  const Value y = ConvolvedDeformed(
      b, pixels(x), ReadFilters(op, x, op.Input(kWeights), op.Optional(kBias)),
      {pixels(op.Input(kOffsets)), pixels(op.Optional(kMask)), op.Int("offset_group", 1)});
  op.SetOutput(ToChannelsFirst(b, y));
}

Windows ReadPoolWindows(Site& op) {
  const std::vector<int64_t> sizes = op.Ints("kernel_shape");
  Require(!sizes.empty() && std::ssize(sizes) == op.Input(0).rank() - 2,
          "kernel_shape {} does not fit the input {}", Listed(sizes), op.Input(0).type());
  return ReadWindows(op, sizes);
}

Pool ReadPool(Site& op, PoolKind kind) {
  return {.kind = kind,
          .rounding = op.Flag("ceil_mode") ? Pool::Rounding::kCeilInside : Pool::Rounding::kFloor};
}

void ConvertMaxPool(Site& op, GraphBuilder& b) {
  const Windows windows = ReadPoolWindows(op);
  // Bytes are pooled as levels, so that the quantized layers on either side need no cast.
  const DType dtype = op.Input(0).dtype();
  const bool is_byte = SizeOf(dtype) == 1;
  const Value x = ToChannelsLast(b, is_byte ? LevelsOf(b, op.Input(0)) : op.Input(0));
  const Value y = Pooled(b, x, ReadPool(op, PoolKind::kMax), windows);
  op.SetOutput(is_byte ? LevelsAs(b, ToChannelsFirst(b, y), dtype) : ToChannelsFirst(b, y));
  const bool column_major = op.Flag("storage_order");
  if (op.outputs().size() < 2) return;

  // An index counts the pixels of all earlier channels and batch items too.
  const PoolIndices indices = {{y.shape().begin() + 1, y.shape().end() - 1}, windows, column_major};
  const Value within = ToChannelsFirst(b, b.Apply(indices, {CastTo(b, x, DType::kFloat32)}));
  const Value planes = Reshaped(b, Arange(b, x.dim(0) * x.dim(-1)), {x.dim(0), x.dim(-1)});
  const Value pixels = b.FromSizes({Product(std::span(x.shape()).subspan(1, x.rank() - 2))});
  op.SetOutput(1, Add(b, within, AlignToAxis(b, Mul(b, planes, pixels), 0, x.rank())));
}

void ConvertAveragePool(Site& op, GraphBuilder& b) {
  Pool pool = ReadPool(op, PoolKind::kAverage);
  if (op.Flag("count_include_pad")) pool.divisor = Pool::Divisor::kPadded;
  const Windows windows = ReadPoolWindows(op);
  // ONNX's own tests then count the taps past the padding, and ONNX Runtime does not.
  const auto is_dilated = [](const WindowAxis& axis) { return axis.dilation > 1; };
  Require<UnsupportedError>(
      pool.divisor != Pool::Divisor::kPadded || pool.rounding == Pool::Rounding::kFloor ||
          std::ranges::none_of(windows.axes, is_dilated),
      "dilations with both ceil_mode and count_include_pad are not supported");
  op.SetOutput(ToChannelsFirst(b, Pooled(b, ToChannelsLast(b, op.Input(0)), pool, windows)));
}

void ConvertLpPool(Site& op, GraphBuilder& b) {
  const Windows windows = ReadPoolWindows(op);
  const Value x = Mapped(b, Unary::Fn::kAbs, ToChannelsLast(b, op.Input(0)));
  const auto p = static_cast<float>(op.Int("p", 2));
  op.SetOutput(ToChannelsFirst(b, NormPooled(b, x, ReadPool(op, PoolKind::kAverage), windows, p)));
}

void ConvertMaxUnpool(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  Dims shape = {x.dim(0), x.dim(1)};
  for (const WindowAxis& axis : ReadPoolWindows(op).axes) {
    shape.push_back(axis.Span(x.shape()[shape.size()]) - (axis.pad_before + axis.pad_after));
  }
  if (const Value given = op.Optional(2)) shape = b.ToSizes(given);
  const Value y = PutAlongAxis(b, Fill(b, {Product(shape)}, 0, x.dtype()),
                               Flatten(b, op.Input(1), 0, -1), Flatten(b, x, 0, -1), 0);
  op.SetOutput(Reshaped(b, y, std::move(shape)));
}

void ConvertCol2Im(Site& op, GraphBuilder& b) {
  const Dims taps = b.ToSizes(op.Input(2));
  const Windows windows = ReadWindows(op, std::vector<int64_t>(taps.size(), 1));
  const Value y = Folded(b, ToChannelsLast(b, op.Input(0)), windows, taps, b.ToSizes(op.Input(1)));
  op.SetOutput(ToChannelsFirst(b, y));
}

template <Value (*kMove)(GraphBuilder&, Value, int64_t, BlockOrder)>
void ConvertBlocks(Site& op, GraphBuilder& b) {
  const BlockOrder order = op.Choice("mode", {"DCR", "CRD"}) == "DCR" ? BlockOrder::kPixelMajor
                                                                      : BlockOrder::kChannelMajor;
  op.SetOutput(
      ToChannelsFirst(b, kMove(b, ToChannelsLast(b, op.Input(0)), op.Int("blocksize"), order)));
}

}  // namespace

Value Convolution(Site& op, GraphBuilder& b, Value x, Value weights, Value bias, bool exact) {
  Filters filters = ReadFilters(op, x, weights, bias);
  filters.exact = exact;
  return ToChannelsFirst(b, Convolved(b, ToChannelsLast(b, x), filters));
}

Family ImageConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"AveragePool", ConvertAveragePool},
      {"Col2Im", ConvertCol2Im},
      {"Conv", ConvertConv},
      {"ConvTranspose", ConvertConvTranspose},
      {"DeformConv", ConvertDeformConv},
      {"DepthToSpace", ConvertBlocks<DepthToSpace>},
      {"LpPool", ConvertLpPool},
      {"MaxPool", ConvertMaxPool},
      {"MaxUnpool", ConvertMaxUnpool},
      {"SpaceToDepth", ConvertBlocks<SpaceToDepth>},
  };
  return kTable;
}

}  // namespace proa::core::onnx
