#include "ops/window.h"

#include <algorithm>
#include "graph/enum_fields.h"

namespace proa::core {

void WindowAxis::Visit(Fields& field) {
  field("size", size);
  field("stride", stride);
  field("dilation", dilation);
  field("pad_before", pad_before);
  field("pad_after", pad_after);
}

void Window::Visit(Fields& field) {
  field("y", y);
  field("x", x);
  field("padding", padding);
}

void Window::Validate() const {
  // Far above any real layer, and low enough that no position can overflow.
  constexpr int64_t kLimit = 1 << 20;
  for (const WindowAxis& axis : {y, x}) {
    Require(std::min({axis.size, axis.stride, axis.dilation}) >= 1 &&
                std::min(axis.pad_before, axis.pad_after) >= 0,
            "a window needs a positive size, stride and dilation, and no negative padding: {}",
            ToString(*this));
    Require<LimitError>(std::max({axis.size, axis.stride, axis.dilation, axis.pad_before,
                                  axis.pad_after}) <= kLimit,
                        "a window's size, stride, dilation and padding are limited to {}: {}",
                        kLimit, ToString(*this));
  }
}

Window Window::Resolved(int64_t height, int64_t width) const {
  if (padding == Padding::kExplicit) return *this;
  const auto resolve = [&](WindowAxis axis, int64_t input) {
    const int64_t total = std::max<int64_t>(
        (CeilDiv(input, axis.stride) - 1) * axis.stride + axis.extent() - input, 0);
    axis.pad_before = padding == Padding::kSameUpper ? total / 2 : total - total / 2;
    axis.pad_after = total - axis.pad_before;
    return axis;
  };
  return {resolve(y, height), resolve(x, width)};
}

Dim Window::Travel(const WindowAxis& axis, const Dim& input) const {
  if (padding != Padding::kExplicit) return input - 1;
  return input + (axis.pad_before + axis.pad_after - axis.extent());
}

Dim Window::Positions(Constraints& sizes, const WindowAxis& axis, const Dim& input,
                      std::string_view subject) const {
  const Dim size = sizes.RequireAtLeast(input, Max(input - Travel(axis, input), 1), subject);
  return (FloorDiv(Travel(axis, size), axis.stride) + 1).Within(1);
}

Dim Window::PadBefore(const WindowAxis& axis, const Dim& input) const {
  if (padding == Padding::kExplicit) return axis.pad_before;
  const Dim total = Max(axis.Span(CeilDiv(input, axis.stride)) - input, 0);
  return padding == Padding::kSameUpper ? FloorDiv(total, 2) : CeilDiv(total, 2);
}

std::string ToString(const Window& window) {
  const auto& [y, x, padding] = window;
  std::string text = Format("{}x{}", y.size, x.size);
  if (y.stride != 1 || x.stride != 1) text += Format(" stride {}x{}", y.stride, x.stride);
  if (y.dilation != 1 || x.dilation != 1) text += Format(" dilation {}x{}", y.dilation, x.dilation);
  if (std::min({y.pad_before, y.pad_after, x.pad_before, x.pad_after}) < 0) text += " cropped";
  return text;
}

void Windows::Visit(Fields& field) {
  field("axes", axes);
  field("padding", padding);
}

Window Windows::Plane() const {
  return {axes.size() > 1 ? axes[axes.size() - 2] : WindowAxis{}, axes.back(), padding};
}

void Windows::Validate() const {
  for (size_t axis = 0; axis < axes.size(); ++axis) Along(axis).Validate();
}

}  // namespace proa::core
