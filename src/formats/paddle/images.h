#pragma once

#include "formats/paddle/site.h"
#include "ops/window.h"

// What the converters of operators on signals, images and volumes share.

namespace proa::core::paddle {

/// An operand with its channels last, and the way back to the program's layout.
class Image {
 public:
  /// `layout` names an attribute. With `spatial_axes`, the operand must have that many.
  Image(Site& op, GraphBuilder& b, Value x, std::string_view layout = "data_format",
        std::optional<int64_t> spatial_axes = std::nullopt);

  Value pixels() const { return pixels_; }
  int64_t spatial_axes() const { return pixels_.rank() - 2; }
  /// Of a spatial axis.
  const Dim& size(int64_t axis) const { return pixels_.dim(1 + axis); }
  Value Restored(Value y) const;

 private:
  GraphBuilder& b_;
  bool was_last_;
  Value pixels_;
};

/// An export for one size of picture has the height and width written into reshapes that only
/// regroup channels. Any other size would spill into the batch, so it is refused. That also lets
/// the optimizer see that the pixels stay in place.
void PinSpelledGrid(GraphBuilder& b, Value x, const Dims& target);

/// Windows of these sizes, by the attributes strides, dilations, paddings and padding_algorithm.
Windows ReadWindows(Site& op, const std::vector<int64_t>& sizes);

/// By the attributes of conv2d, conv3d or their transposes, and in the program's layout.
Value Convolution(Site& op, GraphBuilder& b, Value input, Value filter);
Value TransposedConvolution(Site& op, GraphBuilder& b, Value input, Value filter);

}  // namespace proa::core::paddle
