#pragma once

#include "cpu/isa.h"
#include "ops/integers.h"

namespace proa::core::cpu {

/// Loops over `count` elements of a quantized tensor. All instruction sets give the same bits.
struct ByteRoutines {
  void (*quantize)(const ByteQuantizer& quantizer, const float* x, uint8_t* y, int64_t count);
  void (*dequantize)(const uint8_t* x, float step, float zero_point, float* y, int64_t count);
  /// Subtracts the zero point.
  void (*center)(const uint8_t* x, int32_t zero_point, int16_t* y, int64_t count);
  /// sum * step * steps[channel] + bias[channel] in place, for `count` adjacent pixels.
  void (*scale)(float* sums, float step, const float* steps, const float* bias, int64_t channels,
                int64_t count);
};

const ByteRoutines& BytesFor(Isa isa);

}  // namespace proa::core::cpu
