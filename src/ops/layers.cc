#include "ops/layers.h"

namespace proa::core {
namespace {

/// Checks the operands that all layers share, and returns the output's type.
TensorType LayerOutput(const Operands& in, Dims shape) {
  if (in.Optional(kLayerBias)) in.RequireFloat(kLayerBias, {shape.back()}, "the bias");
  if (in.Optional(kLayerResidual)) in.RequireFloat(kLayerResidual, shape, "the residual");
  return {DType::kFloat32, std::move(shape)};
}

/// Checks the input and weights of a convolution, and returns the number of output channels.
Dim CheckConvolution(const Operands& in, const Window& window, int64_t groups) {
  const Value x = in.Float(kLayerInput, 4);
  const Value weights = in.Float(kLayerWeights, 4);
  window.Validate();
  Require(groups >= 1, "groups must be positive, got {}", groups);
  Require(!in.Optional(kLayerGate), "a convolution takes no gate");
  Constraints& sizes = in.sizes();
  sizes.RequireEqual(weights.dim(0), window.y.size, "the height of the weights");
  sizes.RequireEqual(weights.dim(1), window.x.size, "the width of the weights");
  sizes.RequireEqual(x.dim(3), weights.dim(2) * groups, "the number of input channels");
  sizes.RequireEqual(weights.dim(3), FloorDiv(weights.dim(3), groups) * groups,
                     "the number of output channels, as a multiple of the groups,");
  return weights.dim(3);
}

/// Stores every output, given a function for its weighted sum at (index, channel).
void ComputeLayer(const Call& call, const Epilogue& epilogue, const auto& weighted_sum) {
  const View y = call.outputs[0];
  const View bias = call.Optional(kLayerBias);
  const View residual = call.Optional(kLayerResidual);
  PerAxis index = {};
  for (int64_t i = 0; i < y.size(); ++i, Advance(index, y.shape)) {
    const int64_t channel = index[y.rank() - 1];
    const double sum =
        weighted_sum(index, i / y.columns(), channel) + (bias ? bias.at(channel) : 0);
    const double added = residual ? residual.as()[i] : 0;
    y.as()[i] = static_cast<float>(epilogue.residual_last ? epilogue.activation(sum) + added
                                                          : epilogue.activation(sum + added));
  }
}

/// One tap's share of an output of a convolution.
double TapSum(const Call& call, int64_t groups, std::array<int64_t, 3> pixel,
              std::array<int64_t, 2> tap, int64_t channel) {
  const View x = call.inputs[kLayerInput];
  const View weights = call.inputs[kLayerWeights];
  const auto [n, row, column] = pixel;
  if (row < 0 || row >= x.shape[1] || column < 0 || column >= x.shape[2]) return 0;
  const int64_t depth = weights.shape[2];
  const int64_t first = channel / (weights.shape[3] / groups) * depth;
  double sum = 0;
  for (int64_t k = 0; k < depth; ++k) {
    sum += double{x.at(n, row, column, first + k)} * weights.at(tap[0], tap[1], k, channel);
  }
  return sum;
}

std::string Describe(std::string window, int64_t groups, const Epilogue& epilogue) {
  if (groups != 1) window += Format(" groups {}", groups);
  if (epilogue.activation.fn == Unary::Fn::kIdentity) return window;
  return Format("{}{}{}", window, window.empty() ? "" : " ", epilogue.activation.Details());
}

double LayerFlops(const View& pixels, const Call& call) {
  return 2.0 * static_cast<double>(pixels.rows() * call.inputs[kLayerWeights].size());
}

}  // namespace

void Epilogue::Visit(Fields& field) {
  field("activation", activation);
  field("residual_last", residual_last);
}

void Linear::Visit(Fields& field) { field("epilogue", epilogue); }

TensorType Linear::Infer(const Operands& in) const {
  const Value x = in.Float(kLayerInput);
  const Value weights = in.Float(kLayerWeights, 2);
  in.sizes().RequireEqual(x.dim(-1), weights.dim(0), "the number of input channels");
  if (in.Optional(kLayerGate)) {
    Require(x.rank() >= 2, "a gate needs a batch, but the input is {}", x.type());
    in.RequireFloat(kLayerGate, {x.dim(0), weights.dim(0)}, "the gate");
  }
  Dims shape = x.shape();
  shape.back() = weights.dim(1);
  return LayerOutput(in, std::move(shape));
}

void Linear::Reference(const Call& call) const {
  const View x = call.inputs[kLayerInput];
  const View weights = call.inputs[kLayerWeights];
  const View gate = call.Optional(kLayerGate);
  ComputeLayer(call, epilogue, [&](const PerAxis& index, int64_t row, int64_t channel) {
    double sum = 0;
    for (int64_t k = 0; k < x.columns(); ++k) {
      sum += double{x.as()[row * x.columns() + k]} * (gate ? gate.at(index[0], k) : 1) *
             weights.at(k, channel);
    }
    return sum;
  });
}

std::string Linear::Details() const { return Describe("", 1, epilogue); }

double Linear::Flops(const Call& call) const { return LayerFlops(call.outputs[0], call); }

void Conv::Visit(Fields& field) {
  field("window", window);
  field("groups", groups);
  field("epilogue", epilogue);
  field("exact", exact);
}

TensorType Conv::Infer(const Operands& in) const {
  const Dim channels = CheckConvolution(in, window, groups);
  const Value x = in[kLayerInput];
  const Dim rows = window.Positions(in.sizes(), window.y, x.dim(1), "the input's height");
  const Dim columns = window.Positions(in.sizes(), window.x, x.dim(2), "the input's width");
  return LayerOutput(in, {x.dim(0), rows, columns, channels});
}

void Conv::Reference(const Call& call) const {
  const ShapeSpan input = call.inputs[kLayerInput].shape;
  const Window padded = window.Resolved(input[1], input[2]);
  ComputeLayer(call, epilogue, [&](const PerAxis& index, int64_t, int64_t channel) {
    double sum = 0;
    for (int64_t i = 0; i < window.y.size; ++i) {
      for (int64_t j = 0; j < window.x.size; ++j) {
        sum += TapSum(call, groups,
                      {index[0], padded.y.Source(index[1], i), padded.x.Source(index[2], j)},
                      {i, j}, channel);
      }
    }
    return sum;
  });
}

std::string Conv::Details() const { return Describe(ToString(window), groups, epilogue); }

double Conv::Flops(const Call& call) const { return LayerFlops(call.outputs[0], call); }

void ConvTranspose::Visit(Fields& field) {
  field("window", window);
  field("groups", groups);
  field("output_padding", output_padding);
  field("epilogue", epilogue);
}

TensorType ConvTranspose::Infer(const Operands& in) const {
  const Dim channels = CheckConvolution(in, window, groups);
  Require(window.padding == Window::Padding::kExplicit, "the padding must be explicit");
  const Value x = in[kLayerInput];
  const auto positions = [&](const WindowAxis& axis, const Dim& input, int64_t extra) {
    Require(extra >= 0, "the output padding must not be negative, got {}", extra);
    const Dim size = in.sizes().RequireAtLeast(input, 1, "the input's height or width");
    return in.sizes().RequireAtLeast(axis.Span(size) - (axis.pad_before + axis.pad_after) + extra,
                                     1, "the output's height or width");
  };
  return LayerOutput(in, {x.dim(0), positions(window.y, x.dim(1), output_padding[0]),
                          positions(window.x, x.dim(2), output_padding[1]), channels});
}

void ConvTranspose::Reference(const Call& call) const {
  ComputeLayer(call, epilogue, [&](const PerAxis& index, int64_t, int64_t channel) {
    double sum = 0;
    for (int64_t i = 0; i < window.y.size; ++i) {
      for (int64_t j = 0; j < window.x.size; ++j) {
        sum += TapSum(call, groups,
                      {index[0], window.y.OutputAt(index[1], i), window.x.OutputAt(index[2], j)},
                      {i, j}, channel);
      }
    }
    return sum;
  });
}

std::string ConvTranspose::Details() const { return Describe(ToString(window), groups, epilogue); }

double ConvTranspose::Flops(const Call& call) const {
  return LayerFlops(call.inputs[kLayerInput], call);
}

}  // namespace proa::core
