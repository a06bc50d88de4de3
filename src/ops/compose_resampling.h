#pragma once

#include "ops/compose.h"
#include "ops/sampling.h"

// Pooling and resizing of tensors [batch, ..., channels], with any number of spatial axes between.

namespace proa::core::compose {

/// `windows` takes the place of the pool's own window.
Value Pooled(GraphBuilder& b, Value x, Pool pool, const Windows& windows);
/// The p-norm of each window. The pool gives only the rounding.
Value NormPooled(GraphBuilder& b, Value x, Pool pool, const Windows& windows, float p);
/// To one size for each spatial axis.
Value PooledAdaptively(GraphBuilder& b, Value x, PoolKind kind, const Dims& sizes);

/// What becomes of one axis in Resized.
struct ResizedAxis {
  Dim size;
  /// Optional, as Interpolate takes them.
  Value scale = {};
  Value region = {};
};

/// Resamples every axis, the batch and the channels too, as `filter` says but for its axis and
/// size. If no size changes and there is no region, then neither do the elements.
Value Resized(GraphBuilder& b, Value x, std::vector<ResizedAxis> axes, Interpolate filter);
/// `size` times a float32 number, truncated.
Dim ScaledBy(GraphBuilder& b, const Dim& size, Value scale);

/// The points, for GridSample, to which each matrix of `transforms` [batch, axes, axes + 1] maps
/// the pixels of a grid of these spatial sizes.
Value AffineGrid(GraphBuilder& b, Value transforms, const Dims& sizes, GridSample::Units units);

}  // namespace proa::core::compose
