#pragma once

#include "graph/op.h"
#include "ops/elementwise.h"
#include "ops/window.h"

// Layers are weighted sums over the last axis of their input, and of a window around it. Images
// are [batch, height, width, channels]. In all weights the output channel is the last axis.

namespace proa::core {

/// The operands of every layer. All but the first two are optional.
enum LayerOperand : uint8_t {
  kLayerInput,
  kLayerWeights,
  kLayerBias,      ///< [output channels]
  kLayerResidual,  ///< The output's shape.
  kLayerGate,      ///< Linear only: [batch, input channels], which multiplies the input first.
  kLayerOperands,
};

/// What follows a layer's sum and bias.
struct Epilogue {
  Unary activation = {};
  /// Whether the residual is added after the activation, instead of before.
  bool residual_last = false;

  void Visit(Fields& field);
};

/// [..., K] times weights [K, N] gives [..., N]: a fully connected layer, or a 1x1 convolution.
struct Linear {
  static constexpr std::string_view kName = "Linear";

  Epilogue epilogue = {};

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  double Flops(const Call& call) const;
  void Visit(Fields& field);
};

/// Weights are [window rows, window columns, input channels / groups, output channels].
struct Conv {
  static constexpr std::string_view kName = "Conv";

  Window window = {};
  int64_t groups = 1;
  Epilogue epilogue = {};
  /// Asks for plain sums of products, which lose nothing while they are small whole numbers.
  bool exact = false;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  double Flops(const Call& call) const;
  void Visit(Fields& field);
};

/// The transpose of Conv: input position i adds into output position window.Source(i, tap).
/// Weights are laid out as Conv's. The padding must be explicit, and is cut off the output.
struct ConvTranspose {
  static constexpr std::string_view kName = "ConvTranspose";

  Window window = {};
  int64_t groups = 1;
  /// Rows and columns added at the end of the output.
  std::array<int64_t, 2> output_padding = {};
  Epilogue epilogue = {};

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  double Flops(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
