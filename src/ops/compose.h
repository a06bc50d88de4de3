#pragma once

#include <optional>
#include <vector>

#include "ops/builder.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reductions.h"

// Familiar operations, composed from the operator set. Axes may be negative, and count from the
// end. Each returns its operand if it would change nothing.

namespace proa::core::compose {

inline Value Add(GraphBuilder& b, Value x, Value y) {
  return b.Apply(Binary{Binary::Fn::kAdd}, {x, y});
}
inline Value Sub(GraphBuilder& b, Value x, Value y) {
  return b.Apply(Binary{Binary::Fn::kSub}, {x, y});
}
inline Value Mul(GraphBuilder& b, Value x, Value y) {
  return b.Apply(Binary{Binary::Fn::kMul}, {x, y});
}
inline Value Div(GraphBuilder& b, Value x, Value y) {
  return b.Apply(Binary{Binary::Fn::kDiv}, {x, y});
}

Value CastTo(GraphBuilder& b, Value x, DType dtype);
Value Fill(GraphBuilder& b, Dims shape, double value, DType dtype = DType::kFloat32);

/// Takes the sizes literally.
Value Reshaped(GraphBuilder& b, Value x, Dims shape);
/// One size may be -1 for "the rest" and, if `zero_copies`, 0 stands for the input's on that axis.
Value ReshapedWithWildcards(GraphBuilder& b, Value x, Dims shape, bool zero_copies = true);
/// Joins the axes from `first` to `last`, both included.
Value Flatten(GraphBuilder& b, Value x, int64_t first, int64_t last);
/// Removes axes, which must have size 1.
Value Squeeze(GraphBuilder& b, Value x, const std::vector<int64_t>& axes);
/// Inserts axes of size 1, at these positions of the result.
Value Unsqueeze(GraphBuilder& b, Value x, const std::vector<int64_t>& axes);
/// Surrounds the axes of `x` with 1s, so that its first is at `axis` out of `rank`.
Value AlignToAxis(GraphBuilder& b, Value x, int64_t axis, int64_t rank);

Value Transposed(GraphBuilder& b, Value x, const Permutation& perm);
Value MoveAxis(GraphBuilder& b, Value x, int64_t from, int64_t to);
/// Converters put these around image operators, and the optimizer cancels them.
inline Value ToChannelsLast(GraphBuilder& b, Value x) { return MoveAxis(b, x, 1, -1); }
inline Value ToChannelsFirst(GraphBuilder& b, Value x) { return MoveAxis(b, x, -1, 1); }

/// Python's `start:end:step` on one axis: negative bounds wrap once, and then all are clamped.
Value Sliced(GraphBuilder& b, Value x, int64_t axis, const Dim& start, const Dim& end,
             int64_t step = 1);
/// Consecutive pieces of these sizes, which must cover the axis.
Values Split(GraphBuilder& b, Value x, int64_t axis, const Dims& sizes);
Value Concatenate(GraphBuilder& b, Values parts, int64_t axis);
/// Joins along a new axis.
Value Stack(GraphBuilder& b, Values parts, int64_t axis);

/// NumPy's matmul, vectors included.
Value MatrixProduct(GraphBuilder& b, Value x, Value y);
Value Reduced(GraphBuilder& b, Value x, Reduce::Fn fn, const std::vector<int64_t>& axes,
              bool keep_axes);
Value SoftmaxOver(GraphBuilder& b, Value x, int64_t axis);
/// Normalizes all axes from `first_axis` on together. `scale` and `bias` are optional, and have as
/// many elements as those axes.
Value LayerNormFrom(GraphBuilder& b, Value x, int64_t first_axis, Value scale, Value bias,
                    float epsilon);

/// One value per channel in each.
struct BatchNormStatistics {
  Value mean;
  Value variance;
  Value scale;
  Value bias;
};

Value BatchNorm(GraphBuilder& b, Value x, int64_t channel_axis, const BatchNormStatistics& stats,
                float epsilon);

/// Weights [out, in / groups, rows, columns] in the layout of Conv.
Value ConvWeights(GraphBuilder& b, Value weights);
/// Weights [in, out / groups, rows, columns] in the layout of ConvTranspose.
Value ConvTransposeWeights(GraphBuilder& b, Value weights, int64_t groups);

}  // namespace proa::core::compose
