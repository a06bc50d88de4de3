#include "peaks.h"

#include "proa/builder.h"

namespace proa::cli {

Peaks Peaks::Measure(const Options& options) {
  constexpr int64_t kWidth = 384;
  constexpr int kRuns = 5;
  const std::vector<float> weights(kWidth * kWidth, 1.0F / kWidth);
  Builder b;
  const Value x = b.Input("x", DType::kFloat32, {"rows", kWidth});
  b.Output("product", b.MatMul(x, b.Constant(TensorView(weights.data(), {kWidth, kWidth}))));
  b.Output("pass", b.Activation(x, "relu"));
  const Engine engine =
      b.Build({options.threads, options.precision, options.device, options.instruction_set});

  Peaks peaks;
  const int64_t unit = options.device == "cpu" ? 48 * options.threads : 4096;
  for (const int64_t rows : {unit, 4 * unit, 16 * unit}) {
    const std::vector<float> input(rows * kWidth, 0.3F);
    const NamedView view = {"x", TensorView(input.data(), {rows, kWidth})};
    for (int run = 0; run < kRuns; ++run) {
      for (const StageProfile& stage : engine.Profile({&view, 1})) {
        peaks.flops_per_second = std::max(peaks.flops_per_second, stage.flops / stage.seconds);
        peaks.bytes_per_second = std::max(peaks.bytes_per_second, stage.bytes / stage.seconds);
      }
    }
  }
  return peaks;
}

}  // namespace proa::cli
