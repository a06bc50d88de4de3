#pragma once

#include "ops/layers.h"

// Quantized tensors as bytes, and the layers that multiply them as integers. A byte stands for
// (byte - zero point) * step. Signed levels are stored with their lowest as 0.

namespace proa::core {

/// (x, factor, zero point) gives the uint8 clamp(round(x * factor) + zero point, 0, highest). The
/// last two operands are float32 numbers, and the zero point is a whole one.
struct Quantize {
  static constexpr std::string_view kName = "Quantize";

  int64_t highest = UINT8_MAX;
  /// Whether it takes x / factor instead, which falls on other ties.
  bool divides = false;
  /// Whether ties go away from zero, instead of to the even number.
  bool ties_away = false;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// A zero point as a byte, whatever a run has computed for it.
inline int32_t ZeroPointOf(float level) {
  return level >= 0 ? static_cast<int32_t>(std::min<float>(level, UINT8_MAX)) : 0;
}

/// A Quantize with its numbers.
struct ByteQuantizer {
  Quantize rule = {};
  float factor = 1;
  float zero_point = 0;

  uint8_t operator()(float x) const;
  void Visit(Fields& field);
};

/// (bytes, step, zero point) gives the float32 that the bytes stand for.
struct Dequantize {
  static constexpr std::string_view kName = "Dequantize";

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
};

/// A Linear or a Conv, as the rank of its weights tells, on bytes. Its weights are int8 or int16
/// levels. Each exact sum is multiplied by both steps, and then takes the bias and the epilogue.
struct IntegerLayer {
  static constexpr std::string_view kName = "IntegerLayer";
  /// Up to these, every sum fits 32 bits.
  static constexpr int64_t kLargestWeight = 255;
  static constexpr int64_t kLongestSum = 32768;

  /// The operands that follow kLayerResidual. All are float32, and required.
  enum Operand : uint8_t {
    kWeightSteps = kLayerResidual + 1,  ///< [output channels]
    kInputStep,
    kInputZeroPoint,
    kOperands,
  };

  Window window = {};
  int64_t groups = 1;
  Epilogue epilogue = {};
  /// Whether it gives bytes, through `output`, instead of float32.
  bool requantizes = false;
  ByteQuantizer output = {};

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  double Flops(const Call& call) const { return Linear().Flops(call); }
  void Visit(Fields& field);
};

}  // namespace proa::core
