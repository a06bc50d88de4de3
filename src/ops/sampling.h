#pragma once

#include "graph/op.h"
#include "ops/resampling.h"

// Operators that read their input between its pixels, or at places that depend on data.

namespace proa::core {

struct WeightedPixel {
  const float* channels;
  float weight;
};

/// Stores a weighted sum of pixels, of which `sum` itself may be one. An operator's Sample() finds
/// the terms and leaves the arithmetic to one of these, so its kernel needs no geometry of its own.
using Blend = void (*)(std::span<const WeightedPixel> terms, int64_t channels, float* sum);

/// Resamples one axis of a tensor of any rank. It has the filters that Resize lacks.
struct Interpolate {
  static constexpr std::string_view kName = "Interpolate";

  enum Operand : uint8_t {
    kInput,
    kScale,   ///< An optional number, by default output / input.
    kRegion,  ///< Optional, [2]: the first and last output's positions, as fractions of the input.
  };

  /// In [0, rank).
  int64_t axis = 0;
  Dim size = 1;
  Resize::Mode mode = Resize::Mode::kLinear;
  /// Unless there is a region.
  Resize::Mapping mapping = Resize::Mapping::kHalfPixel;
  bool rounded_step = false;
  /// The cubic filter's slope at a distance of 1.
  float cubic_slope = -0.75F;
  /// Whether the filter widens as the axis shrinks.
  bool antialias = false;
  /// Whether taps outside the input are left out, instead of taking its edge.
  bool excludes_outside = false;
  /// The result where a region leaves the input.
  float outside = 0;

  TensorType Infer(const Operands& in) const;
  void Sample(const Call& call, Blend blend) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// Reads an image [batch, height, width, channels] at points [batch, ..., 2], each (x, y), or a
/// volume at points (x, y, z). The result is [batch, ..., channels]. An optional third operand has
/// a factor for each point.
struct GridSample {
  static constexpr std::string_view kName = "GridSample";

  enum class Mode : uint8_t { kLinear, kNearest, kCubic };
  enum class Padding : uint8_t { kZeros, kEdge, kReflect };

  /// What the coordinates measure. A reflection is about the positions -1 and 1, or else kCentres'.
  enum class Units : uint8_t {
    kEdges,    ///< -1 and 1 are the outer edges of the first and the last pixel.
    kCentres,  ///< -1 and 1 are their centres.
    kPixels,
  };

  Mode mode = Mode::kLinear;
  Padding padding = Padding::kZeros;
  Units units = Units::kEdges;

  TensorType Infer(const Operands& in) const;
  void Sample(const Call& call, Blend blend) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// The operands of RoiAlign and RoiPool, whose result is [regions, rows, columns, channels].
enum RoiOperand : uint8_t {
  kRoiImage,  ///< [batch, height, width, channels]
  kRoiBoxes,  ///< [regions, 4]: left, top, right and bottom, which `scale` turns into pixels.
  kRoiItems,  ///< int64 [regions]: each one's place in the batch.
};

/// Cuts each region into bins, and averages bilinear samples on a grid within each bin.
struct RoiAlign {
  static constexpr std::string_view kName = "RoiAlign";

  std::array<int64_t, 2> size = {1, 1};
  float scale = 1;
  /// Along each side of a bin; 0 means one per pixel.
  int64_t samples = 0;
  /// Whether pixels have their centres at halves. If not, a region is at least one pixel large.
  bool half_pixel = false;
  /// Whether a bin gives the largest weighted pixel of any of its samples, instead of their mean.
  bool largest_term = false;

  TensorType Infer(const Operands& in) const;
  void Sample(const Call& call, Blend blend) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// Rounds each region's corners, which are inclusive, and takes the maximum of the pixels that each
/// of its bins touches. An empty bin gives 0.
struct RoiPool {
  static constexpr std::string_view kName = "RoiPool";

  std::array<int64_t, 2> size = {1, 1};
  float scale = 1;
  /// R-FCN's form: the channels are [outputs, rows, columns], and a bin takes the mean of its own.
  /// The corners are rounded before they are scaled.
  bool position_sensitive = false;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
