#pragma once

#include "cpu/image.h"
#include "cpu/isa.h"
#include "ops/elementwise.h"

namespace proa::core::cpu {

/// Winograd's F(4x4, 3x3) makes 4x4 outputs from 6x6 inputs with 36 products in place of 144. It
/// evaluates at 0, ±a, ±b and infinity.
inline constexpr int64_t kWinogradOutputs = 4;
inline constexpr int64_t kWinogradInputs = 6;
inline constexpr int64_t kWinogradPoints = kWinogradInputs * kWinogradInputs;

/// Their powers are exact, and the largest rounding error is a quarter of that with 1 and 2.
namespace winograd {
inline constexpr float kA = 0.75F;
inline constexpr float kB = 1.5F;
inline constexpr float kASquared = kA * kA;
inline constexpr float kBSquared = kB * kB;
}  // namespace winograd

/// One tile of an image, and its 36 transformed pixels, whose channels are padded to whole vectors.
struct WinogradTile {
  const Image* image;
  int64_t item;
  /// Its top left pixel. An input tile may reach outside the image, and so may an output tile's
  /// end.
  int64_t row;
  int64_t column;
  float* points;
  int64_t point_stride;
};

struct WinogradRoutines {
  void (*transform_input)(const WinogradTile& tile);
  /// Applies the activation only if it is cheap.
  void (*transform_output)(const WinogradTile& tile, const Unary& activation);
};

const WinogradRoutines& WinogradFor(Isa isa);

}  // namespace proa::core::cpu
