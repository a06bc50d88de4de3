#include "cpu/kernels.h"
#include "cpu/window_product.h"
#include "cpu/winograd/winograd_kernel.h"

namespace proa::core::cpu {
namespace {

class ConvKernel final : public LayerKernel {
 public:
  ConvKernel(const Node& node, const Conv& op, Isa isa, Precision precision)
      : window_(op.window),
        product_(isa, precision,
                 {WeightsOf(node).as(), op.window.y.size * op.window.x.size,
                  WeightsOf(node).shape[2], WeightsOf(node).columns()},
                 BiasOf(node), op.groups, op.epilogue) {}

  bool CanUnpack(size_t operand) const override { return operand == kLayerWeights; }
  void Unpack(size_t, const View& to) const override { product_.Unpack(to.as()); }

  Traits TraitsFor(const Images& images) const override {
    return {.cycles_per_pixel = product_.CyclesPerPixel(),
            .channel_blocks = product_.channel_blocks(),
            .scratch_floats = product_.ScratchFloats(window_, images),
            .weight_bytes = product_.WeightBytes()};
  }

  Region InputRegion(const Images& images, const Region& output) const override {
    return WindowRegion(window_, images.input(), output);
  }

  void Compute(const Images& images, const Region& region, float* scratch) const override {
    product_.Compute(window_.Resolved(images.input().height, images.input().width), images, region,
                     scratch);
  }

 private:
  Window window_;
  WindowProduct product_;
};

}  // namespace

std::unique_ptr<Kernel> MakeConv(const Node& node, Isa isa, Precision precision) {
  if (!LayerKernel::CanPack(node)) return nullptr;
  if (precision == Precision::kInt16 && WinogradKernel::BeatsInt16(node, isa)) return nullptr;
  const Conv& op = *node.op.As<Conv>();
  const View weights = ConstantOperand(node, kLayerWeights);
  if (!Suits(precision, isa, weights.rows(), weights.columns() / op.groups)) return nullptr;
  return std::make_unique<ConvKernel>(node, op, isa, precision);
}

}  // namespace proa::core::cpu
