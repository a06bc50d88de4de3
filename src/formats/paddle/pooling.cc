#include <algorithm>
#include <cmath>

#include "formats/paddle/converters.h"
#include "formats/paddle/images.h"
#include "formats/paddle/operands.h"
#include "ops/compose_pixels.h"
#include "ops/compose_resampling.h"

namespace proa::core::paddle {
namespace {

/// The attributes that all pools share.
struct Pooling {
  Pool pool;
  /// Without axes if the pool is adaptive.
  Windows windows;
  /// Of a window, or else of the result.
  Dims size;

  Pooling(Site& op, GraphBuilder& b, const Image& image, PoolKind kind, Dims ksize);

  bool is_adaptive() const { return windows.axes.empty(); }
  Value Apply(GraphBuilder& b, Value x) const {
    return is_adaptive() ? compose::PooledAdaptively(b, x, pool.kind, size)
                         : compose::Pooled(b, x, pool, windows);
  }
};

Pooling::Pooling(Site& op, GraphBuilder& b, const Image& image, PoolKind kind, Dims ksize)
    : pool({kind}), size(std::move(ksize)) {
  const bool global = op.Flag("global_pooling");
  if (global) size.assign(image.spatial_axes(), 1);
  Require(std::ssize(size) == image.spatial_axes(), "ksize must hold {} sizes, got {}",
          image.spatial_axes(), Listed(size));
  if (op.Flag("adaptive") || global) {
    op.Ignore({"ceil_mode", "dilations", "exclusive", "padding_algorithm", "paddings", "strides"});
    return;
  }
  std::vector<int64_t> taps;
  for (const Dim& each : size) taps.push_back(PinnedSize(b, each, "ksize"));
  windows = ReadWindows(op, taps);
  if (!op.Flag("exclusive", true)) pool.divisor = Pool::Divisor::kLeadingPadded;
  if (!op.Flag("ceil_mode")) return;
  pool.rounding = Pool::Rounding::kCeil;
  // Paddle then adds a window that lies wholly outside the image, for some sizes.
  const auto skips = [](const WindowAxis& axis) { return axis.stride > axis.size; };
  Require<UnsupportedError>(
      windows.padding == Window::Padding::kExplicit || std::ranges::none_of(windows.axes, skips),
      "ceil_mode with SAME padding is not supported for strides larger than the window");
}

template <int kAxes>
void ConvertPool(Site& op, GraphBuilder& b) {
  const Image image(op, b, op.Input("X"), "data_format", kAxes);
  const bool is_max = op.Choice("pooling_type", {"max", "avg"}) == "max";
  // Paddle's CPU kernel then slides a window of the output's size, so there is no answer to match.
  // Its own adaptive_max_pool2d is exported as max_pool2d_with_index.
  Require<UnsupportedError>(!is_max || !op.Flag("adaptive") || op.Flag("global_pooling"),
                            "pooling_type 'max' with adaptive is not supported");
  const Pooling pooling(op, b, image, is_max ? PoolKind::kMax : PoolKind::kAverage,
                        op.Sizes("ksize"));
  op.SetOutput(image.Restored(pooling.Apply(b, image.pixels())));
}

template <int kAxes>
void ConvertMaxPoolWithIndex(Site& op, GraphBuilder& b) {
  const Image image(op, b, op.Input("X"), "", kAxes);
  const Pooling pooling(op, b, image, PoolKind::kMax, op.Sizes("ksize"));
  const Value y = pooling.Apply(b, image.pixels());
  op.SetOutput(image.Restored(y));
  if (!op.IsWanted("Mask")) return;
  const PoolIndices indices = {{y.shape().begin() + 1, y.shape().end() - 1}, pooling.windows};
  op.SetOutput("Mask", image.Restored(
                           compose::CastTo(b, b.Apply(indices, {image.pixels()}), DType::kInt32)));
}

void ConvertLpPool(Site& op, GraphBuilder& b) {
  op.Ignore({"pooling_type"});
  op.Expect("adaptive", 0);
  op.Expect("global_pooling", 0);
  const Image image(op, b, op.Input("x"), "data_format", 2);
  const Pooling pooling(op, b, image, PoolKind::kMax,
                        op.Sizes("kernel_size", {"KernelSizeTensor", "KernelSizeTensorList"}));
  const float p = op.Float("norm_type");
  // Paddle takes no absolute values.
  const Value y = p == INFINITY
                      ? pooling.Apply(b, image.pixels())
                      : compose::NormPooled(b, image.pixels(), pooling.pool, pooling.windows, p);
  op.SetOutput("out", image.Restored(y));
}

void ConvertUnpool(Site& op, GraphBuilder& b) {
  op.Choice("unpooling_type", {"max"});
  op.Choice("data_format", {"NCHW", "NCDHW"});
  const Value x = op.Input("X");
  const Windows windows = ReadWindows(op, op.Ints("ksize"));
  const size_t axes = windows.axes.size();
  Require(x.shape().size() == axes + 2, "{} does not have {} spatial axes", x.type(), axes);
  Dims size = op.Sizes("output_size");
  if (std::ranges::all_of(size, [](const Dim& each) { return each == 0; })) {
    size.clear();
    for (const WindowAxis& axis : windows.axes) {
      size.push_back(axis.Span(x.dim(2 + std::ssize(size))) - (axis.pad_before + axis.pad_after));
    }
  }
  Require(size.size() == axes, "output_size must hold {} sizes, got {}", axes, Listed(size));
  const Value zeros = compose::Fill(b, {x.dim(0), x.dim(1), Product(size)}, 0, x.dtype());
  const Value y = compose::PutAlongAxis(b, zeros, compose::Flatten(b, op.Input("Indices"), 2, -1),
                                        compose::Flatten(b, x, 2, -1), 2);
  op.SetOutput(compose::Unflatten(b, y, 2, size));
}

}  // namespace

Family PoolingConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"lp_pool2d", ConvertLpPool},
      {"max_pool2d_with_index", ConvertMaxPoolWithIndex<2>},
      {"max_pool3d_with_index", ConvertMaxPoolWithIndex<3>},
      {"pool2d", ConvertPool<2>},
      {"pool3d", ConvertPool<3>},
      {"unpool", ConvertUnpool},
      {"unpool3d", ConvertUnpool},
  };
  return kTable;
}

Signatures PoolingSignatures() {
  static constexpr PirSignature kTable[] = {
      {"lp_pool2d", "lp_pool2d", "x kernel_size", "", "out"},
      {"max_pool2d_with_index", "max_pool2d_with_index", "X", "kernel_size ksize", "Out Mask"},
      {"max_pool3d_with_index", "max_pool3d_with_index", "X", "kernel_size ksize", "Out Mask"},
      {"pool2d", "pool2d", "X ksize"},
      {"pool3d", "pool3d", "X", "kernel_size ksize"},
      {"unpool", "unpool", "X Indices output_size", "padding paddings"},
      {"unpool3d", "unpool3d", "X Indices"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
