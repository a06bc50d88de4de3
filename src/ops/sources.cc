#include "ops/sources.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "graph/enum_fields.h"

namespace proa::core {
namespace {

/// Number `position` of the SplitMix64 sequence (Steele, Lea and Flood, 2014) that starts at
/// `seed`.
uint64_t SplitMix(uint64_t seed, uint64_t position) {
  uint64_t bits = seed + (position + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

/// In [0, 1), from the 24 lowest bits: as many as a float holds.
float Fraction(uint64_t bits) { return static_cast<float>(bits & 0xFFFFFF) * 0x1p-24F; }

}  // namespace

void Iota::Visit(Fields& field) { field("count", count); }

TensorType Iota::Infer(const Operands& in) const {
  return {DType::kInt64, {in.sizes().RequireAtLeast(count, 0, "a count")}};
}

void Iota::Reference(const Call& call) const {
  const View y = call.outputs[0];
  std::iota(y.as<int64_t>(), y.as<int64_t>() + y.size(), int64_t{0});
}

void Random::Visit(Fields& field) {
  field("distribution", distribution);
  field("shape", shape);
  field("seed", seed);
}

TensorType Random::Infer(const Operands& in) const {
  TensorType type = {DType::kFloat32, shape};
  for (Dim& size : type.shape) size = in.sizes().RequireAtLeast(size, 0, "a size");
  return type;
}

void Random::Reference(const Call& call) const {
  const View y = call.outputs[0];
  const uint64_t start = SplitMix(seed, 0);
  call.workers.ForRanges(y.size(), 50 * y.size(), 0, [&](Range range, float*) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      const uint64_t bits = SplitMix(start, i);
      // The normal ones come from two fractions, by the Box-Muller transform.
      y.as()[i] = distribution == Distribution::kUniform
                      ? Fraction(bits)
                      : std::sqrt(-2 * std::log(1 - Fraction(bits))) *
                            std::cos(2 * std::numbers::pi_v<float> * Fraction(bits >> 32));
    }
  });
}

}  // namespace proa::core
