#pragma once

#include "base/function_ref.h"
#include "ops/compose.h"
#include "ops/window.h"

// Rearranges the pixels of tensors [batch, ..., channels], composed from the operator set.

namespace proa::core::compose {

/// A float32 constant.
Value Vector(GraphBuilder& b, const std::vector<float>& elements);
/// Splits an axis into several, whose product must be its size.
Value Unflatten(GraphBuilder& b, Value x, int64_t axis, const Dims& sizes);

/// Applies a function of a batch of images to the last two spatial axes, with any before them as
/// part of the batch. A single spatial axis is one row.
Value OnImages(GraphBuilder& b, Value x, FunctionRef<Value(Value)> function);

/// How the pixels of a square block lie among the channels.
enum class BlockOrder : uint8_t {
  kPixelMajor,    ///< [rows, columns, channels]
  kChannelMajor,  ///< [channels, rows, columns]
};

/// Spreads the channels of each pixel of an image over a block of that side, and the reverse.
Value DepthToSpace(GraphBuilder& b, Value x, int64_t side, BlockOrder order);
Value SpaceToDepth(GraphBuilder& b, Value x, int64_t side, BlockOrder order);
/// Deals out the channels of each group in turn.
Value ShuffledChannels(GraphBuilder& b, Value x, int64_t groups);

/// Gives each position of the windows all that they cover, as channels [channels, taps...].
Value Unfolded(GraphBuilder& b, Value x, const Windows& windows);
/// The transpose of that, for a result of these spatial sizes. The input has all of its positions
/// on one axis. `taps` takes the place of the windows' own sizes.
Value Folded(GraphBuilder& b, Value x, const Windows& windows, const Dims& taps, const Dims& sizes);

}  // namespace proa::core::compose
