#include "cpu/gemm.h"
#include "cpu/image_kernel.h"
#include "cpu/kernels.h"

namespace proa::core::cpu {
namespace {

class LinearKernel final : public LayerKernel {
 public:
  LinearKernel(const Node& node, Isa isa, Precision precision)
      : isa_(isa),
        epilogue_(node.op.As<Linear>()->epilogue),
        weights_(isa, WeightsOf(node).shape[0], WeightsOf(node).shape[1], precision,
                 /*run=*/WeightsOf(node).shape[0]) {
    weights_.Pack({WeightsOf(node).as(), weights_.columns()}, BiasOf(node));
  }

  bool CanUnpack(size_t operand) const override { return operand == kLayerWeights; }
  void Unpack(size_t, const View& to) const override { weights_.Unpack(to.as(), to.columns()); }

  Traits TraitsFor(const Images& images) const override {
    const bool is_gated = images.inputs[kLayerGate].data != nullptr;
    return {.cycles_per_pixel = weights_.CyclesPerRow(),
            .channel_blocks = weights_.panels(),
            .scratch_floats = Gemm::ScratchFloats(weights_) +
                              (is_gated ? Gemm::GateScratchFloats(weights_.depth()) : 0),
            .weight_bytes = weights_.bytes()};
  }

  void Compute(const Images& images, const Region& region, float* scratch) const override {
    const Image& gate = images.inputs[kLayerGate];
    const int64_t column = region.columns.begin;
    Gemm gemm(isa_, weights_, scratch, region.blocks, {weights_.depth()}, epilogue_);
    for (int64_t item = region.batch.begin; item < region.batch.end; ++item) {
      if (gate.data != nullptr)
        gemm.SetGate(gate.Pixel(item, 0, 0), scratch + Gemm::ScratchFloats(weights_));
      for (int64_t row = region.rows.begin; row < region.rows.end; ++row) {
        gemm.Add(region.columns.size(), PixelsOf(images.input(), item, row, column),
                 PixelsOf(images.output, item, row, column),
                 PixelsOf(images.residual(), item, row, column));
      }
    }
    gemm.Flush();
  }

 private:
  Isa isa_;
  Epilogue epilogue_;
  PackedMatrix weights_;
};

}  // namespace

std::unique_ptr<Kernel> MakeLinear(const Node& node, Isa isa, Precision precision) {
  if (!LayerKernel::CanPack(node)) return nullptr;
  const View weights = ConstantOperand(node, kLayerWeights);
  if (!Suits(precision, isa, weights.rows(), weights.columns())) return nullptr;
  return std::make_unique<LinearKernel>(node, isa, precision);
}

}  // namespace proa::core::cpu
