#include "cpu/simd/spread.h"

#include <algorithm>

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/spread.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

// The outputs over one small pixel are all the same, but for the first and the last.
void SpreadRow(const SpreadTask& shared) {
  const auto [taps, added, output, factor, item, row, columns] = shared;
  const int64_t channels = output.channels;
  const auto row_of_taps = [&](int64_t i) {
    return shared.taps.Pixel(shared.item, (shared.row + i - 1) / shared.factor, 0) +
           3 * i * channels;
  };
  const float* upper = row > 0 ? row_of_taps(0) : nullptr;
  const float* middle = row_of_taps(1);
  const float* lower = row + 1 < output.height ? row_of_taps(2) : nullptr;
  const float* from = added.Pixel(item, row, 0);
  const bool adds = added.data != nullptr;
  float* to = output.Pixel(item, row, 0);
  const int64_t stride = taps.pixel_stride;
  const int64_t width = output.width;
  for (int64_t source = columns.begin / factor; source * factor < columns.end; ++source) {
    const Range own = {source * factor, (source + 1) * factor};
    const Range wanted = {std::max(own.begin, columns.begin), std::min(own.end, columns.end)};
    ForVectors(channels, [&](int64_t channel, auto access) PROA_VECTOR_LAMBDA {
      const auto column_of_taps = [&](int64_t pixel, int64_t j) PROA_VECTOR_LAMBDA {
        const int64_t offset = pixel * stride + j * channels + channel;
        Vector sum = access.Load(middle + offset);
        if (upper != nullptr) sum = hn::Add(sum, access.Load(upper + offset));
        return lower != nullptr ? hn::Add(sum, access.Load(lower + offset)) : sum;
      };
      const Vector left = column_of_taps(source, 0);
      const Vector centre = column_of_taps(source, 1);
      const Vector right = column_of_taps(source, 2);
      for (int64_t column = wanted.begin; column < wanted.end; ++column) {
        Vector sum = centre;
        if (column > 0)
          sum = hn::Add(sum, column > own.begin ? left : column_of_taps(source - 1, 0));
        if (column + 1 < width)
          sum = hn::Add(sum, column + 1 < own.end ? right : column_of_taps(source + 1, 2));
        const int64_t offset = column * channels + channel;
        access.Store(adds ? hn::Add(sum, access.Load(from + offset)) : sum, to + offset);
      }
    });
  }
}

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
proa::core::cpu::SpreadRoutine proa::core::cpu::SpreadFor(Isa isa) {
  return PROA_FOR_ISA(isa, SpreadRow);
}
#endif
