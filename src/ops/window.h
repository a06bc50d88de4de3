#pragma once

#include <array>

#include "graph/op.h"

namespace proa::core {

/// How a window slides along one axis of an image.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  bool operator==(const WindowAxis&) const = default;

  /// The distance that the window spans.
  int64_t extent() const { return (size - 1) * dilation + 1; }
  /// The distance that this many windows span.
  Dim Span(const Dim& windows) const { return (windows - 1) * stride + extent(); }
  /// Where a tap of an output reads. It may lie in the padding.
  constexpr int64_t Source(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - pad_before;
  }
  /// The output whose tap reads a position, or a negative number if there is none.
  int64_t OutputAt(int64_t position, int64_t tap) const {
    const int64_t distance = position - Source(0, tap);
    return distance % stride == 0 ? distance / stride : -1;
  }
  /// The positions that some outputs read, padding included.
  Range Sources(Range outputs) const {
    return {Source(outputs.begin, 0), Source(outputs.end - 1, size - 1) + 1};
  }
  /// The taps of an output that fall within `positions`.
  constexpr Range TapsWithin(int64_t output, Range positions) const {
    const auto first_at_or_after = [&](int64_t position) {
      return std::clamp<int64_t>(CeilDiv(position - Source(output, 0), dilation), 0, size);
    };
    return {first_at_or_after(positions.begin), first_at_or_after(positions.end)};
  }
  void Visit(Fields& field);
};

/// A window over the rows and columns of an image.
struct Window {
  enum class Padding : uint8_t {
    kExplicit,
    /// Whatever gives ceil(input / stride) outputs, with an odd one after or before the image.
    kSameUpper,
    kSameLower,
  };

  WindowAxis y = {};
  WindowAxis x = {};
  Padding padding = Padding::kExplicit;

  bool operator==(const Window&) const = default;

  /// Throws ModelError for a size, stride or dilation below 1, or negative padding.
  void Validate() const;
  /// The same window with explicit padding, for an input of this size.
  Window Resolved(int64_t height, int64_t width) const;
  /// How far the window can slide along `axis` of an input of that size. It has one more position
  /// than there are strides in that.
  Dim Travel(const WindowAxis& axis, const Dim& input) const;
  /// That number of positions, given that there must be one. `subject` names the input's size.
  Dim Positions(Constraints& sizes, const WindowAxis& axis, const Dim& input,
                std::string_view subject) const;
  /// The leading padding along `axis` of an input of that size.
  Dim PadBefore(const WindowAxis& axis, const Dim& input) const;
  void Visit(Fields& field);
};

std::string ToString(const Window& window);

/// A window over any number of axes.
struct Windows {
  std::vector<WindowAxis> axes;
  Window::Padding padding = Window::Padding::kExplicit;

  /// Over the last two axes. A single axis is the columns of one row.
  Window Plane() const;
  /// With one axis as the rows of one column.
  Window Along(size_t axis) const { return {.y = axes[axis], .padding = padding}; }
  void Validate() const;
  void Visit(Fields& field);
};

}  // namespace proa::core
