#pragma once

#include <array>

#include "graph/op.h"
#include "ops/window.h"

// Operators that treat each channel of an image [batch, height, width, channels] on its own.

namespace proa::core {

enum class PoolKind : uint8_t { kMax, kAverage };

/// The shape of operand 0, which must be an image that is not empty in height or width.
Dims ImageShape(const Operands& in);

/// The maximum or mean over a sliding window. Padding never wins a maximum.
struct Pool {
  static constexpr std::string_view kName = "Pool";

  /// What becomes of a last window that does not fit.
  enum class Rounding : uint8_t {
    kFloor,       ///< It is dropped, unless it is the only one.
    kCeil,        ///< It is kept.
    kCeilInside,  ///< It is kept if it starts before the trailing padding.
  };

  /// Which taps a mean counts.
  enum class Divisor : uint8_t {
    kInside,         ///< Those in the image.
    kPadded,         ///< Those in the image or its padding.
    kLeadingPadded,  ///< The same, but with the leading padding's width on both sides.
    kNone,           ///< It is a sum.
  };

  PoolKind kind = PoolKind::kMax;
  Window window = {};
  Rounding rounding = Rounding::kFloor;
  Divisor divisor = Divisor::kInside;

  /// How many taps a mean counts along a resolved axis whose input has that size.
  constexpr int64_t CountedTaps(const WindowAxis& axis, int64_t output, int64_t input_size) const {
    if (divisor == Divisor::kNone) return 1;
    const int64_t after = divisor == Divisor::kPadded ? axis.pad_after : axis.pad_before;
    const Range counted = divisor == Divisor::kInside ? Range{0, input_size}
                                                      : Range{-axis.pad_before, input_size + after};
    return axis.TapsWithin(output, counted).size();
  }

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  void Visit(Fields& field);
};

/// Pools to a given height and width, whatever the input's.
struct AdaptivePool {
  static constexpr std::string_view kName = "AdaptivePool";

  PoolKind kind = PoolKind::kAverage;
  std::array<Dim, 2> size = {1, 1};

  /// The input positions that an output covers.
  static constexpr Range Cell(int64_t output, int64_t output_size, int64_t input_size) {
    return {output * input_size / output_size, CeilDiv((output + 1) * input_size, output_size)};
  }

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// Where the first maximum of each window of a pool lies, as an int64 position among the pixels of
/// its batch item. The input is [batch, ..., channels], with any number of axes between.
struct PoolIndices {
  static constexpr std::string_view kName = "PoolIndices";

  /// The result's size on each of those axes.
  Dims size;
  /// Without axes, the windows are the cells of AdaptivePool.
  Windows windows = {};
  /// Whether positions count fastest along the first of those axes, instead of the last.
  bool column_major = false;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// Adds up windows that overlap. Element (tap, i) of an input [outer, taps, windows, inner] goes to
/// position window.Source(i, tap) of the result [outer, size, inner], if there is one.
struct Fold {
  static constexpr std::string_view kName = "Fold";

  /// The input gives the number of taps, so its size is not used.
  WindowAxis window = {};
  Dim size = 1;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// Resamples to a given height and width. Positions outside the image take its edge. If neither
/// size changes, then neither does the image, whatever the scales.
struct Resize {
  static constexpr std::string_view kName = "Resize";

  enum class Mode : uint8_t {
    kLinear,
    // The nearest pixel, by how a position is rounded.
    kFloor,
    kCeil,
    kRoundHalfDown,
    kRoundHalfUp,
    kCubic,  ///< For Interpolate only.
  };

  /// Where output position i lies in the input.
  enum class Mapping : uint8_t {
    kAsymmetric,        ///< i / scale
    kHalfPixel,         ///< (i + 0.5) / scale - 0.5
    kHalfPixelOrZero,   ///< The same, but 0 if there is one output.
    kAlignCorners,      ///< i * (input - 1) / (output - 1), or 0 if there is one output.
    kHalfPixelOrEdge,   ///< kHalfPixel, but -0.5 if there is one output.
    kHalfPixelCentred,  ///< kHalfPixel, shifted so that the middles of both axes meet.
    kPixelCentres,      ///< (i + 0.5) / scale
  };

  std::array<Dim, 2> size = {};
  /// Per axis; 0 means output / input.
  std::array<float, 2> scale = {};
  Mode mode = Mode::kLinear;
  Mapping mapping = Mapping::kHalfPixel;
  /// Whether positions are multiplied by a step that was rounded to float, instead of divided by
  /// the scale. That can move one across a pixel's boundary.
  bool rounded_step = false;

  /// An output is (1 - weight) of position `first`, and `weight` of position `second`.
  struct Sample {
    int64_t first;
    int64_t second;
    float weight;
  };

  /// The height and width of an image.
  using Extent = std::array<int64_t, 2>;

  /// Where an output lies on an axis of the input. A scale of 0 means outputs / inputs.
  static constexpr float Position(Mapping mapping, bool rounded_step, float scale, int64_t output,
                                  int64_t output_size, int64_t input_size);
  /// For any mode but kCubic.
  static constexpr Sample SampleNear(Mode mode, float position, int64_t input_size);
  /// `axis` is 0 for rows and 1 for columns.
  Sample SampleAt(size_t axis, int64_t output, Extent to, Extent from) const;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  void Visit(Fields& field);
};

constexpr float Resize::Position(Mapping mapping, bool rounded_step, float scale, int64_t output,
                                 int64_t output_size, int64_t input_size) {
  // All in float, as the models' own runtimes do it, so that a position near the boundary between
  // two pixels falls on the same side.
  const auto i = static_cast<float>(output);
  const auto outputs = static_cast<float>(output_size);
  const auto inputs = static_cast<float>(input_size);
  const float factor = scale > 0 ? scale : outputs / inputs;
  const auto unscale = [&](float position) {
    return rounded_step ? position * (scale > 0 ? 1 / scale : inputs / outputs) : position / factor;
  };
  const auto half_pixel = [&] { return unscale(i + 0.5F) - 0.5F; };
  switch (mapping) {
    case Mapping::kAsymmetric: return unscale(i);
    case Mapping::kPixelCentres: return unscale(i + 0.5F);
    case Mapping::kHalfPixel: return half_pixel();
    case Mapping::kHalfPixelOrZero: return output_size > 1 ? half_pixel() : 0;
    case Mapping::kHalfPixelOrEdge: return output_size > 1 ? half_pixel() : -0.5F;
    case Mapping::kHalfPixelCentred:
      return inputs / 2 * (1 - outputs / (factor * inputs)) + half_pixel();
    case Mapping::kAlignCorners: break;
  }
  if (output_size == 1) return 0;
  return rounded_step ? i * ((inputs - 1) / (outputs - 1)) : i * (inputs - 1) / (outputs - 1);
}

constexpr Resize::Sample Resize::SampleNear(Mode mode, float position, int64_t input_size) {
  position = position > 0 ? std::min(position, static_cast<float>(input_size - 1)) : 0;
  const int64_t below = std::min(static_cast<int64_t>(position), input_size - 1);
  const int64_t above = std::min(below + 1, input_size - 1);
  const float fraction = position - static_cast<float>(below);
  if (mode == Mode::kLinear) return {below, above, fraction};
  const bool up = (mode == Mode::kCeil && fraction > 0) ||
                  (mode == Mode::kRoundHalfDown && fraction > 0.5F) ||
                  (mode == Mode::kRoundHalfUp && fraction >= 0.5F);
  return {up ? above : below, up ? above : below, 0};
}

}  // namespace proa::core
