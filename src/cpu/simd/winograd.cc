#include "cpu/simd/winograd.h"

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/winograd.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

// The points are 0, ±a, ±b and infinity. The powers of these two are exact, and the largest
// rounding error is a quarter of that with 1 and 2.
constexpr float kA = 0.75F;
constexpr float kB = 1.5F;
constexpr float kASquared = kA * kA;
constexpr float kBSquared = kB * kB;

constexpr int kTaps = kWinogradTaps;
constexpr int kIn = kWinogradInputs;
constexpr int kOut = kWinogradOutputs;

HWY_INLINE Vector Plus(float factor, Vector a, Vector b) { return hn::MulAdd(Splat(factor), a, b); }

// Each transform takes a line of a tile from `get(i)`, and gives the result to `put(i, vector)`.

/// Evaluates three taps at each point, and divides by the denominator of its interpolation.
HWY_INLINE void TransformWeightLine(const auto& get, const auto& put) {
  const auto put_pair = [&](int first, float point, float other_squared) PROA_VECTOR_LAMBDA {
    const float factor = 1 / (2 * point * point * (point * point - other_squared));
    const Vector even = Plus(factor * point * point, get(2), hn::Mul(Splat(factor), get(0)));
    put(first, Plus(factor * point, get(1), even));
    put(first + 1, Plus(-factor * point, get(1), even));
  };
  put(0, hn::Mul(Splat(1 / (kASquared * kBSquared)), get(0)));
  put_pair(1, kA, kBSquared);
  put_pair(3, kB, kASquared);
  put(5, get(2));
}

HWY_INLINE void TransformInputLine(const auto& get, const auto& put) {
  const Vector d1 = get(1);
  const Vector d2 = get(2);
  const Vector d3 = get(3);
  const Vector d4 = get(4);
  const Vector even_a = Plus(-kBSquared, d2, d4);
  const Vector odd_a = Plus(-kBSquared, d1, d3);
  const Vector even_b = Plus(-kASquared, d2, d4);
  const Vector odd_b = Plus(-kASquared, d1, d3);
  put(0, Plus(-kASquared, Plus(-kBSquared, get(0), d2), even_a));
  put(1, Plus(kA, odd_a, even_a));
  put(2, Plus(-kA, odd_a, even_a));
  put(3, Plus(kB, odd_b, even_b));
  put(4, Plus(-kB, odd_b, even_b));
  put(5, Plus(-kASquared, odd_a, Plus(-kBSquared, d3, get(5))));
}

HWY_INLINE void TransformOutputLine(const auto& get, const auto& put) {
  const Vector even_a = hn::Add(get(1), get(2));
  const Vector odd_a = hn::Sub(get(1), get(2));
  const Vector even_b = hn::Add(get(3), get(4));
  const Vector odd_b = hn::Sub(get(3), get(4));
  put(0, hn::Add(hn::Add(get(0), even_a), even_b));
  put(1, Plus(kB, odd_b, hn::Mul(Splat(kA), odd_a)));
  put(2, Plus(kBSquared, even_b, hn::Mul(Splat(kASquared), even_a)));
  put(3, Plus(kB * kBSquared, odd_b, Plus(kA * kASquared, odd_a, get(5))));
}

/// Transforms a square of vectors along its columns and then its rows, from one side to another.
template <int kFrom, int kTo>
HWY_INLINE void TransformSquare(const auto& transform_line, const auto& get, const auto& put) {
  Tile<kTo, kFrom> half;
  PROA_UNROLL
  for (int j = 0; j < kFrom; ++j) {
    transform_line([&](int i) PROA_VECTOR_LAMBDA { return get(i, j); },
                   [&](int i, Vector v) PROA_VECTOR_LAMBDA { half.at[i][j] = v; });
  }
  PROA_UNROLL
  for (int i = 0; i < kTo; ++i) {
    transform_line([&](int j) PROA_VECTOR_LAMBDA { return half.at[i][j]; },
                   [&](int j, Vector v) PROA_VECTOR_LAMBDA { put(i, j, v); });
  }
}

void TransformWeights(const WinogradWeights& shared) {
  const WinogradWeights w = shared;  // A copy, which stores to the points cannot change.
  ForVectors(w.count, [&](int64_t k, auto access) PROA_VECTOR_LAMBDA {
    Tile<kTaps, kTaps> taps;
    taps.ForEach([&](int i, int j, Vector& tap) PROA_VECTOR_LAMBDA {
      tap = i >= w.unused_rows && j >= w.unused_columns
                ? access.Load(w.taps + k + i * w.row_stride + j * w.column_stride)
                : Splat(0);
    });
    TransformSquare<kTaps, kIn>([](const auto& get, const auto& put)
                                    PROA_VECTOR_LAMBDA { TransformWeightLine(get, put); },
                                [&](int i, int j) PROA_VECTOR_LAMBDA { return taps.at[i][j]; },
                                [&](int i, int j, Vector v) PROA_VECTOR_LAMBDA {
                                  Whole{}.Store(v, w.points + k + (i * kIn + j) * w.point_stride);
                                });
  });
}

template <bool kEdge>
HWY_NOINLINE void TransformInputTile(const WinogradTile tile, const Image image) {
  const float* corner = image.Pixel(tile.item, tile.row, tile.column);
  ForVectors(image.channels, [&](int64_t channel, auto access) PROA_VECTOR_LAMBDA {
    TransformSquare<kIn, kIn>(
        [](const auto& get, const auto& put) PROA_VECTOR_LAMBDA { TransformInputLine(get, put); },
        [&](int i, int j) PROA_VECTOR_LAMBDA {
          if (kEdge && !image.Contains(tile.row + i, tile.column + j)) return hn::Zero(kFloats);
          return access.Load(corner + channel + i * image.row_stride + j * image.pixel_stride);
        },
        [&](int i, int j, Vector v) PROA_VECTOR_LAMBDA {
          hn::Store(v, kFloats, tile.points + channel + (i * kIn + j) * tile.point_stride);
        });
  });
}

void TransformInput(const WinogradTile& tile) {
  const Image& image = *tile.image;
  const bool is_inside = image.Contains(tile.row, tile.column) &&
                         image.Contains(tile.row + kIn - 1, tile.column + kIn - 1);
  is_inside ? TransformInputTile<false>(tile, image) : TransformInputTile<true>(tile, image);
}

void TransformOutput(const WinogradTile& shared, const float* bias, const Unary& activation) {
  // Copies, which stores to the output cannot change.
  const WinogradTile tile = shared;
  const Image image = *tile.image;
  float* corner = image.Pixel(tile.item, tile.row, tile.column);
  const int64_t rows = image.height - tile.row;
  const int64_t columns = image.width - tile.column;
  ForVectors(image.channels, [&](int64_t channel, auto access) PROA_VECTOR_LAMBDA {
    const Vector added = access.Load(bias + channel);
    Tile<kOut, kOut> sums;
    TransformSquare<kIn, kOut>(
        [](const auto& get, const auto& put) PROA_VECTOR_LAMBDA { TransformOutputLine(get, put); },
        [&](int i, int j) PROA_VECTOR_LAMBDA {
          return hn::Load(kFloats, tile.points + channel + (i * kIn + j) * tile.point_stride);
        },
        [&](int i, int j, Vector v) PROA_VECTOR_LAMBDA { sums.at[i][j] = hn::Add(v, added); });
    sums.ActivateIfCheap(activation);
    sums.ForEach([&](int i, int j, Vector& sum) PROA_VECTOR_LAMBDA {
      if (i < rows && j < columns)
        access.Store(sum, corner + channel + i * image.row_stride + j * image.pixel_stride);
    });
  });
}

constexpr WinogradRoutines kRoutines = {TransformWeights, TransformInput, TransformOutput};

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::WinogradRoutines& proa::core::cpu::WinogradFor(Isa isa) {
  return PROA_FOR_ISA(isa, kRoutines);
}
#endif
