#include "cpu/integer/packed_levels.h"

#include <algorithm>
#include <cstring>

namespace proa::core::cpu {
namespace {

int64_t ChannelsOf(const View& weights) { return weights.shape[weights.rank() - 2]; }

}  // namespace

/// Calls `visit(level, packed level, its column's sum)` for each weight.
void PackedLevels::ForLevels(const View& weights, const auto& visit) const {
  const auto walk = [&]<class Level, class Packed>(Level* levels, Packed) {
    constexpr int64_t kPerWord = sizeof(float) / sizeof(Packed);
    const int64_t depth = weights.rows();
    const int64_t stride = weights.columns();
    panels_.ForEach([&](Range columns, int64_t width, float* panel) {
      auto* sums = reinterpret_cast<int32_t*>(panel + kSumRow * width);
      for (int64_t k = 0; k < depth; ++k) {
        Level* row = levels + k * stride + first_column_ + columns.begin;
        const int64_t channel = k % ChannelsOf(weights);
        const int64_t word = k / ChannelsOf(weights) * words_per_tap_ + channel / kPerWord;
        Packed* packed = reinterpret_cast<Packed*>(panel + (kIntegerHeaderRows + word) * width) +
                         channel % kPerWord;
        for (int64_t i = 0; i < columns.size(); ++i) visit(row[i], packed[i * kPerWord], sums[i]);
      }
    });
  };
  if (terms_ == Terms::kQuads) {
    walk(weights.as<int8_t>(), int8_t{});
  } else if (weights.dtype == DType::kInt8) {
    walk(weights.as<int8_t>(), int16_t{});
  } else {
    walk(weights.as<int16_t>(), int16_t{});
  }
}

PackedLevels::PackedLevels(Isa isa, const View& weights, Range columns, const float* steps,
                           const float* bias)
    : terms_(weights.dtype == DType::kInt8 && IntegerGemmFor(isa, Terms::kQuads) != nullptr
                 ? Terms::kQuads
                 : Terms::kPairs),
      words_per_tap_(CeilDiv(ChannelsOf(weights), TermsPerWord(terms_))),
      first_column_(columns.begin),
      panels_(isa, terms_,
              weights.rows() / ChannelsOf(weights) * words_per_tap_ * TermsPerWord(terms_),
              columns.size()),
      memory_(AllocateAligned(panels_.floats() * sizeof(float))) {
  panels_.PlaceAt(
      static_cast<float*>(std::memset(memory_.get(), 0, panels_.floats() * sizeof(float))));
  panels_.ForEach([&](Range own, int64_t width, float* panel) {
    const int64_t first = first_column_ + own.begin;
    std::copy_n(steps + first, own.size(), panel + kStepRow * width);
    if (bias != nullptr) std::copy_n(bias + first, own.size(), panel + kBiasRow * width);
  });
  ForLevels(weights, []<class Packed>(int32_t level, Packed& packed, int32_t& sum) {
    packed = static_cast<Packed>(level);
    sum += level;
  });
}

void PackedLevels::Unpack(const View& weights) const {
  ForLevels(weights, []<class Level>(Level& level, int32_t packed, int32_t) {
    level = static_cast<Level>(packed);
  });
}

}  // namespace proa::core::cpu
