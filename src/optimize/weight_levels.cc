#include "optimize/weight_levels.h"

#include <cmath>

#include "ops/integers.h"
#include "tensor/elements.h"

namespace proa::core {
namespace {

/// A few foldings have each rounded a weight once.
constexpr float kTolerance = 1e-6F;

/// Adding 1.5 * 2^23 rounds to an integer, with no call.
float Nearest(float x) { return (x + 0x1.8p23F) - 0x1.8p23F; }

/// Stops at the first weight that is off the grid, which for a wrong step is one of the first few.
bool AreMultiples(std::span<const float> weights, float step, float tolerance) {
  return std::ranges::all_of(weights, [=, inverse = 1 / step](float weight) {
    const float level = weight * inverse;
    return std::abs(level - Nearest(level)) <= tolerance * std::abs(level);
  });
}

/// The largest weight is on some level, so there are few steps to try.
std::optional<float> StepOf(std::span<const float> weights) {
  constexpr int kLargest = IntegerLayer::kLargestWeight;
  float largest = 0;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  // Whole numbers stay as they are, so that their sums stay exact.
  if (largest <= kLargest && AreMultiples(weights, 1, 0)) return 1;
  for (int i = 0; i < kLargest; ++i) {
    const int level = i < INT8_MAX ? INT8_MAX - i : i + 1;
    const float step = largest / static_cast<float>(level);
    if (std::isnormal(step) && AreMultiples(weights, step, kTolerance)) return step;
  }
  return std::nullopt;
}

}  // namespace

std::optional<WeightLevels> WeightLevels::Of(const Tensor& weights) {
  // Columns are copied out a cache line's worth at a time.
  constexpr int64_t kBlock = 16;
  const View all = ViewOf(weights);
  const int64_t depth = all.rows();
  const int64_t channels = all.columns();
  WeightLevels found = {Tensor(DType::kInt16, weights.shape()),
                        Tensor(DType::kFloat32, {channels})};
  auto* levels = ViewOf(found.levels).as<int16_t>();
  std::vector<float> block(kBlock * depth);
  bool fits_int8 = true;
  for (int64_t first = 0; first < channels; first += kBlock) {
    const int64_t width = std::min(kBlock, channels - first);
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t i = 0; i < width; ++i) block[i * depth + k] = all.as()[k * channels + first + i];
    }
    std::array<float, kBlock> inverses = {};
    for (int64_t i = 0; i < width; ++i) {
      const std::optional<float> step = StepOf(std::span(block).subspan(i * depth, depth));
      if (!step) return std::nullopt;
      found.steps.values<float>()[first + i] = *step;
      inverses[i] = 1 / *step;
    }
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t i = 0; i < width; ++i) {
        const auto level = static_cast<int16_t>(Nearest(block[i * depth + k] * inverses[i]));
        levels[k * channels + first + i] = level;
        fits_int8 &= level >= INT8_MIN && level <= INT8_MAX;
      }
    }
  }
  if (fits_int8) found.levels = Converted(found.levels, DType::kInt8);
  return found;
}

}  // namespace proa::core
