// A depthwise sum is short, and has no two terms in one word. So it is taken on whole numbers in
// float32 lanes, where it is exact and no slower than in int32 ones.

#include "cpu/depthwise.h"

#include "cpu/gemm.h"
#include "cpu/integer/integer_kernel.h"
#include "cpu/kernels.h"
#include "tensor/elements.h"

namespace proa::core::cpu {
namespace {

constexpr int64_t kMostExactTaps = (1 << 24) / (UINT8_MAX * IntegerLayer::kLargestWeight);

class IntegerDepthwiseKernel final : public IntegerKernel {
 public:
  IntegerDepthwiseKernel(const Node& node, Isa isa)
      : IntegerKernel(node, isa),
        convolve_(DepthwiseFor(isa, op().window.x)),
        weights_(isa, ViewOf(Converted(*node.inputs[kLayerWeights].constant(), DType::kFloat32)),
                 nullptr),
        steps_(StepsOf(node), StepsOf(node) + op().groups),
        bias_(op().groups) {
    if (BiasOf(node) != nullptr) std::copy_n(BiasOf(node), op().groups, bias_.begin());
  }

  Traits TraitsFor(const Images& images) const override {
    const Range rows = {0, std::min(kTileRows, images.output.height)};
    const Range columns = {0, std::min(kTileColumns, images.output.width)};
    const int64_t pixels = std::min(op().window.y.Sources(rows).size(), images.input().height) *
                           std::min(op().window.x.Sources(columns).size(), images.input().width);
    return {.cycles_per_pixel = 2 * weights_.cycles_per_pixel(),
            .scratch_floats = SumFloats(images) + CheckedMul(pixels, op().groups)};
  }

  void Compute(const Images& images, const Region& region, float* scratch) const override {
    const auto [batch, rows, columns, blocks] = region;
    for (int64_t item = batch.begin; item < batch.end; ++item) {
      for (int64_t top = rows.begin; top < rows.end; top += kTileRows) {
        for (int64_t left = columns.begin; left < columns.end; left += kTileColumns) {
          ComputeTile(images,
                      {{item, item + 1},
                       {top, std::min(top + kTileRows, rows.end)},
                       {left, std::min(left + kTileColumns, columns.end)}},
                      scratch);
        }
      }
    }
  }

 private:
  static constexpr int64_t kTileRows = 8;
  static constexpr int64_t kTileColumns = 16;

  static int64_t SumFloats(const Images& images) {
    return RoundUp(2 * kTileColumns * images.output.channels, kLineFloats);
  }

  static Image FloatWindowOf(Image image, const Region& region, float* memory) {
    image.element_bytes = sizeof(float);
    return WindowOf(image, region, region.columns.size() * image.channels, memory);
  }

  void ComputeTile(const Images& images, const Region& tile, float* scratch) const {
    const Image& input = images.input();
    const Region sources = InputRegion(images, tile);
    const Image levels = FloatWindowOf(input, sources, scratch + SumFloats(images));
    ForRows(sources, [&](int64_t item, int64_t row) {
      bytes().dequantize(input.Bytes(item, row, sources.columns.begin), 1,
                         static_cast<float>(InputZeroPoint(images)),
                         levels.Pixel(item, row, sources.columns.begin), levels.row_stride);
    });

    // Two rows at a time, which are then finished while they are in the L1 cache.
    const Window window = op().window.Resolved(input.height, input.width);
    for (int64_t top = tile.rows.begin; top < tile.rows.end; top += 2) {
      const Region pair = {tile.batch, {top, std::min(top + 2, tile.rows.end)}, tile.columns};
      const Image sums =
          op().requantizes ? FloatWindowOf(images.output, pair, scratch) : images.output;
      convolve_({levels, sums, pair, window, weights_.data(), {}});
      ForRows(pair, [&](int64_t item, int64_t row) {
        const int64_t column = tile.columns.begin;
        const int64_t count = tile.columns.size() * input.channels;
        float* own = sums.Pixel(item, row, column);
        bytes().scale(own, InputStep(images), steps_.data(), bias_.data(), input.channels,
                      tile.columns.size());
        FinishSums(elementwise(), op().epilogue, own, images.residual().Pixel(item, row, column),
                   count);
        if (op().requantizes)
          bytes().quantize(op().output, own, images.output.Bytes(item, row, column), count);
      });
    }
  }

  DepthwiseRoutine convolve_;
  DepthwiseWeights weights_;
  std::vector<float> steps_;
  std::vector<float> bias_;
};

}  // namespace

std::unique_ptr<Kernel> MakeIntegerDepthwise(const Node& node, Isa isa) {
  const View weights = ConstantOperand(node, kLayerWeights);
  const bool fits = IntegerKernel::Covers(node) && weights.rank() == 4 && weights.shape[2] == 1 &&
                    weights.shape[3] == node.op.As<IntegerLayer>()->groups &&
                    weights.rows() <= kMostExactTaps;
  return fits ? std::make_unique<IntegerDepthwiseKernel>(node, isa) : nullptr;
}

}  // namespace proa::core::cpu
