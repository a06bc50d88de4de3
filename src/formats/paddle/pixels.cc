#include <algorithm>

#include "formats/paddle/converters.h"
#include "formats/paddle/images.h"
#include "ops/compose_pixels.h"

// Operators that pad or rearrange images.

namespace proa::core::paddle {
namespace {

/// `amounts` has a pair for each spatial axis, from the first.
void ApplyPadding(Site& op, GraphBuilder& b, const Dims& amounts, Value value) {
  const int64_t axes = std::ssize(amounts) / 2;
  const Image image(op, b, op.Input("X"), "data_format", axes);
  const std::string_view name =
      op.Choice("mode", {"constant", "reflect", "edge", "replicate", "circular"});
  Pad::Mode mode = Pad::Mode::kEdge;
  if (name == "constant") mode = Pad::Mode::kConstant;
  if (name == "reflect") mode = Pad::Mode::kReflect;
  if (name == "circular") mode = Pad::Mode::kWrap;
  Dims before = {0};
  Dims after = {0};
  std::vector<int64_t> idle;
  for (int64_t i = 0; i < axes; ++i) {
    // Paddle pads an image as a volume of one plane. Without that axis, a layer can absorb it.
    if (image.size(i) == 1 && amounts[2 * i] == 0 && amounts[2 * i + 1] == 0) {
      idle.push_back(i + 1);
      continue;
    }
    before.push_back(amounts[2 * i]);
    after.push_back(amounts[2 * i + 1]);
  }
  before.emplace_back(0);
  after.emplace_back(0);
  const Value y =
      compose::Padded(b, compose::Squeeze(b, image.pixels(), idle), mode, before, after, value);
  op.SetOutput(image.Restored(compose::Unsqueeze(b, y, idle)));
}

Dims ReadPaddings(Site& op, size_t count) {
  Dims amounts = op.Sizes("paddings", {"Paddings"});
  Require(amounts.size() == count, "paddings must hold {} sizes, got {}", count, Listed(amounts));
  return amounts;
}

void ConvertPad2d(Site& op, GraphBuilder& b) {
  ApplyPadding(op, b, ReadPaddings(op, 4), op.Number("pad_value", op.Input("X").dtype()));
}

void ConvertPad3d(Site& op, GraphBuilder& b) {
  const Dims amounts = Permuted(ReadPaddings(op, 6), {4, 5, 2, 3, 0, 1});
  ApplyPadding(op, b, amounts, op.Number("value", op.Input("X").dtype()));
}

void ConvertPixelShuffle(Site& op, GraphBuilder& b) {
  const Image image(op, b, op.Input("X"));
  op.SetOutput(image.Restored(compose::DepthToSpace(b, image.pixels(), op.Int("upscale_factor", 1),
                                                    compose::BlockOrder::kChannelMajor)));
}

void ConvertPixelUnshuffle(Site& op, GraphBuilder& b) {
  const Image image(op, b, op.Input("X"));
  op.SetOutput(image.Restored(compose::SpaceToDepth(
      b, image.pixels(), op.Int("downscale_factor", 1), compose::BlockOrder::kChannelMajor)));
}

void ConvertChannelShuffle(Site& op, GraphBuilder& b) {
  const Image image(op, b, op.Input("X"));
  const int64_t groups = op.Has("groups") ? op.Int("groups") : op.Int("group", 1);
  op.SetOutput(image.Restored(compose::ShuffledChannels(b, image.pixels(), groups)));
}

/// The batch is clips of `seg_num` frames. One share of the channels comes from the frame before,
/// and the next from the frame after.
void ConvertTemporalShift(Site& op, GraphBuilder& b) {
  const Image image(op, b, op.Input("X"), "data_format", 2);
  const int64_t frames = op.Int("seg_num");
  const float share = op.Float("shift_ratio", 0.25F);
  Require(frames >= 1, "seg_num must be positive, got {}", frames);
  const Value x = image.pixels();
  const Value clips = compose::Unflatten(b, x, 0, {FloorDiv(x.dim(0), frames), frames});
  const Dim first = Scaled(x.dim(3), share);
  const Dim both = Scaled(x.dim(3) * 2, share);
  Values parts = compose::Split(b, clips, -1, {first, both - first, x.dim(3) - both});
  for (const int delay : {1, -1}) {
    Value& part = parts[delay > 0 ? 0 : 1];
    part =
        compose::Padded(b, part, Pad::Mode::kConstant, {0, delay, 0, 0, 0}, {0, -delay, 0, 0, 0});
  }
  for (Value& part : parts) part = compose::Flatten(b, part, 0, 1);
  op.SetOutput(image.Restored(compose::Concatenate(b, std::move(parts), -1)));
}

/// Unlike a convolution's, these paddings are all the leading ones and then the trailing ones.
Windows ReadPatches(Site& op, std::string_view sizes) {
  const std::vector<int64_t> size = op.Ints(sizes, 2, 0);
  const std::vector<int64_t> strides = op.Ints("strides", 2, 1);
  const std::vector<int64_t> dilations = op.Ints("dilations", 2, 1);
  const std::vector<int64_t> pads = op.Ints("paddings", 4, 0);
  return {{{size[0], strides[0], dilations[0], pads[0], pads[2]},
           {size[1], strides[1], dilations[1], pads[1], pads[3]}}};
}

void ConvertUnfold(Site& op, GraphBuilder& b) {
  const Image image(op, b, op.Input("X"), "");
  const Value patches = compose::Unfolded(b, image.pixels(), ReadPatches(op, "kernel_sizes"));
  op.SetOutput("Y", image.Restored(compose::Flatten(b, patches, 1, 2)));
}

void ConvertFold(Site& op, GraphBuilder& b) {
  const Image patches(op, b, op.Input("X"), "");
  const Value y = compose::Folded(b, patches.pixels(), ReadPatches(op, "kernel_sizes"),
                                  op.Sizes("kernel_sizes"), op.Sizes("output_sizes"));
  op.SetOutput("Y", patches.Restored(y));
}

/// Each picture becomes a sequence of its patches.
void ConvertImageToSequence(Site& op, GraphBuilder& b) {
  op.Ignore({"out_stride"});  // It concerns only input Y, which is refused.
  const Image image(op, b, op.Input("X"), "");
  const Value patches = compose::Unfolded(b, image.pixels(), ReadPatches(op, "kernels"));
  op.SetOutput(compose::Flatten(b, patches, 0, 2));
  const Value length = b.FromSizes({patches.dim(1) * patches.dim(2)});
  op.SetLod("Out",
            {compose::Mul(b, idioms::Plus(b, compose::Arange(b, patches.dim(0)), 1), length)});
}

}  // namespace

Family PixelConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"channel_shuffle", ConvertChannelShuffle},
      {"fold", ConvertFold},
      {"im2sequence", ConvertImageToSequence},
      {"pad2d", ConvertPad2d},
      {"pad3d", ConvertPad3d},
      {"pixel_shuffle", ConvertPixelShuffle},
      {"pixel_unshuffle", ConvertPixelUnshuffle},
      {"shuffle_channel", ConvertChannelShuffle},
      {"temporal_shift", ConvertTemporalShift},
      {"unfold", ConvertUnfold},
  };
  return kTable;
}

Signatures PixelSignatures() {
  static constexpr PirSignature kTable[] = {
      {"channel_shuffle", "channel_shuffle"},
      {"fold", "fold", "X", "", "Y"},
      {"pad3d", "pad3d", "X paddings", "pad_value value"},
      {"pixel_shuffle", "pixel_shuffle"},
      {"pixel_unshuffle", "pixel_unshuffle"},
      {"shuffle_channel", "shuffle_channel"},
      {"temporal_shift", "temporal_shift"},
      {"unfold", "unfold", "X", "", "Y"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
