#pragma once

#include "cpu/image.h"
#include "cpu/isa.h"
#include "ops/elementwise.h"

namespace proa::core::cpu {

/// Winograd's F(4x4, 3x3) makes 4x4 outputs from 6x6 inputs with 36 products in place of 144.
inline constexpr int64_t kWinogradTaps = 3;
inline constexpr int64_t kWinogradOutputs = 4;
inline constexpr int64_t kWinogradInputs = 6;
inline constexpr int64_t kWinogradPoints = kWinogradInputs * kWinogradInputs;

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

/// Some weights of each of 3x3 taps, and room for as many at each point, padded to whole vectors.
struct WinogradWeights {
  const float* taps;
  int64_t row_stride;
  int64_t column_stride;
  /// So many of the first rows and columns of taps count as zeros.
  int64_t unused_rows;
  int64_t unused_columns;
  int64_t count;
  float* points;
  int64_t point_stride;
};

struct WinogradRoutines {
  void (*transform_weights)(const WinogradWeights& weights);
  void (*transform_input)(const WinogradTile& tile);
  /// Applies the activation only if it is cheap.
  void (*transform_output)(const WinogradTile& tile, const float* bias, const Unary& activation);
};

const WinogradRoutines& WinogradFor(Isa isa);

}  // namespace proa::core::cpu
