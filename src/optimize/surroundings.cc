// Clears away what stands between a layer and the operators that could be folded into it.

#include <algorithm>

#include "ops/compose.h"
#include "ops/padding.h"
#include "optimize/formulas.h"
#include "optimize/layer.h"
#include "optimize/rewrite.h"

namespace proa::core {
namespace {

/// conv(pad(x)) -> conv(x), for zeros around an image. TensorFlow's uneven padding is exported so.
Value FoldPadding(Value root, GraphBuilder& b) {
  const Conv* conv = ProducedBy<Conv>(root);
  if (conv == nullptr || conv->window.padding != Window::Padding::kExplicit) return {};
  const Value padded = OperandOf(root);
  const Pad* pad = ProducedBy<Pad>(padded);
  if (pad == nullptr || pad->mode != Pad::Mode::kConstant || OperandOf(padded, 1)) return {};
  const std::optional<Shape> before = Constants(pad->before);
  const std::optional<Shape> after = Constants(pad->after);
  if (!before || !after || before->front() + after->front() + before->back() + after->back() != 0) {
    return {};
  }
  Conv wider = *conv;
  for (const size_t i : {1, 2}) {
    WindowAxis& axis = i == 1 ? wider.window.y : wider.window.x;
    axis.pad_before += (*before)[i];
    axis.pad_after += (*after)[i];
    if (std::max(axis.pad_before, axis.pad_after) >= axis.extent()) return {};
  }
  Values operands = root.producer()->inputs;
  operands[kLayerInput] = OperandOf(padded);
  return b.Apply(wider, std::move(operands));
}

/// The result of a convolution that `x` is another view of, with the same channels.
Value ConvolutionBehind(Value x) {
  if (ProducedBy<Reshape>(x) == nullptr || !x.HasSoleUse() || x.rank() == 0) return {};
  const Value y = OperandOf(x);
  return y.rank() == 4 && y.dim(-1) == x.dim(-1) && Layer::Absorbable(y) ? y : Value();
}

/// f(reshape(conv(x))) -> reshape(f(conv(x))). Signals and volumes are convolved as images, and
/// this lets their batch norms, activations and residuals reach the layer.
Value SinkReshape(Value root, GraphBuilder& b) {
  const Node& node = *root.producer();
  if (!node.op.As<Unary>() && !node.op.As<Binary>()) return {};
  const auto leader = std::ranges::find_if(
      node.inputs, [&](Value x) { return x.shape() == root.shape() && ConvolutionBehind(x); });
  if (leader == node.inputs.end()) return {};
  const Value image = ConvolutionBehind(*leader);
  Values operands;
  for (const Value x : node.inputs) {
    if (x.shape() == root.shape()) {
      const bool is_view = ProducedBy<Reshape>(x) != nullptr;
      operands.push_back(compose::Reshaped(b, is_view ? OperandOf(x) : x, image.shape()));
    } else if (IsPerChannel(x, root)) {
      operands.push_back(compose::Flatten(b, x, 0, -1));
    } else {
      return {};
    }
  }
  return compose::Reshaped(b, b.Apply(node.op, std::move(operands)), root.shape());
}

}  // namespace

Rules SurroundingRules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"fold padding", FoldPadding},
      {"sink reshape", SinkReshape},
  });
  return kRules;
}

}  // namespace proa::core
