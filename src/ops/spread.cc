#include "ops/spread.h"

namespace proa::core {

TensorType SpreadTaps::Infer(const Operands& in) const {
  Require(factor >= 2 && factor <= kLargestFactor, "the factor must be between 2 and {}, got {}",
          kLargestFactor, factor);
  const Value taps = in.Float(0, 4);
  const Dim channels = FloorDiv(taps.dim(3), kSide * kSide);
  in.sizes().RequireEqual(taps.dim(3), channels * (kSide * kSide), "the channels of all taps");
  Dims shape = {taps.dim(0), taps.dim(1) * factor, taps.dim(2) * factor, channels};
  if (in.Optional(1)) in.RequireFloat(1, shape, "the sum so far");
  return {DType::kFloat32, std::move(shape)};
}

void SpreadTaps::Reference(const Call& call) const {
  const View added = call.Optional(1);
  const View y = call.outputs[0];
  PerAxis index = {};
  for (int64_t i = 0; i < y.size(); ++i, Advance(index, y.shape)) {
    double sum = added ? added.as()[i] : 0;
    for (int64_t tap = 0; tap < kSide * kSide; ++tap) {
      const int64_t row = index[1] + tap / kSide - 1;
      const int64_t column = index[2] + tap % kSide - 1;
      if (row < 0 || row >= y.shape[1] || column < 0 || column >= y.shape[2]) continue;
      sum +=
          call.inputs[0].at(index[0], row / factor, column / factor, tap * y.columns() + index[3]);
    }
    y.as()[i] = static_cast<float>(sum);
  }
}

}  // namespace proa::core
