#include "ops/spread.h"

#include "cpu/image_kernel.h"
#include "cpu/kernels.h"
#include "cpu/simd/spread.h"

namespace proa::core::cpu {
namespace {

class SpreadKernel final : public ImageKernel {
 public:
  SpreadKernel(int64_t factor, Isa isa) : factor_(factor), spread_(SpreadFor(isa)) {}

  bool ReadsByRegion(size_t) const override { return true; }

  Traits TraitsFor(const Images& images) const override {
    return {CeilDiv(images.output.channels, 8) * (3 + 10 / factor_)};
  }

  Region InputRegion(const Images& images, const Region& output) const override {
    const auto sources = [&](Range outputs, int64_t size) -> Range {
      return {std::max<int64_t>(outputs.begin - 1, 0) / factor_,
              std::min(outputs.end / factor_ + 1, size)};
    };
    return {output.batch, sources(output.rows, images.input().height),
            sources(output.columns, images.input().width)};
  }

  void Compute(const Images& images, const Region& region, float*) const override {
    ForRows(region, [&](int64_t item, int64_t row) {
      spread_(
          {images.input(), images.inputs[1], images.output, factor_, item, row, region.columns});
    });
  }

 private:
  int64_t factor_;
  SpreadRoutine spread_;
};

}  // namespace

std::unique_ptr<Kernel> MakeSpreadTaps(const Node& node, Isa isa) {
  return std::make_unique<SpreadKernel>(node.op.As<SpreadTaps>()->factor, isa);
}

}  // namespace proa::core::cpu
