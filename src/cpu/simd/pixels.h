#pragma once

#include <cstdint>
#include <span>

#include "cpu/isa.h"
#include "ops/sampling.h"

namespace proa::core::cpu {

/// A rectangle of pixels, and what to make of each of its channels.
struct PoolTask {
  PoolKind kind;
  const float* corner;
  int64_t rows;
  int64_t row_stride;
  int64_t columns;
  int64_t column_stride;
  int64_t channels;
  /// The start of a maximum, or the factor on a sum.
  float constant;
  /// So many such rectangles, each a step after the one before, give adjacent pixels.
  int64_t count = 1;
  int64_t step = 0;
};

/// Output pixels that all lie between the same two input rows.
struct ResizeTask {
  const float* upper;
  /// Null to copy the nearest pixels of `upper`.
  const float* lower;
  float lower_weight;
  std::span<const Resize::Sample> columns;
  int64_t input_stride;
  int64_t output_stride;
  int64_t channels;
};

/// Functions that treat all the channels of a pixel alike.
struct PixelRoutines {
  void (*pool)(const PoolTask& task, float* pixels);
  void (*resize)(const ResizeTask& task, float* pixels);
  /// Copies some channels of `count` pixels, which lie a stride apart on either side.
  void (*copy)(const float* from, int64_t from_stride, int64_t channels, int64_t count, float* to,
               int64_t to_stride);
  Blend blend;
  /// Sums the squared distances of adjacent pixels from `centre`.
  void (*spread)(const float* pixels, int64_t count, int64_t channels, const float* centre,
                 float* sums);
};

const PixelRoutines& PixelsFor(Isa isa);

}  // namespace proa::core::cpu
