#pragma once

#include "cpu/image_kernel.h"
#include "cpu/simd/bytes.h"

namespace proa::core::cpu {

/// What the kernels of an IntegerLayer share.
class IntegerKernel : public LayerKernel {
 public:
  static bool Covers(const Node& node) {
    const View weights = WeightsOf(node);
    if (!CanPack(node) || StepsOf(node) == nullptr || weights.rows() > IntegerLayer::kLongestSum)
      return false;
    return weights.dtype == DType::kInt8 ||
           std::all_of(weights.as<int16_t>(), weights.as<int16_t>() + weights.size(),
                       [](int level) { return std::abs(level) <= IntegerLayer::kLargestWeight; });
  }

  Region InputRegion(const Images& images, const Region& output) const final {
    return WindowRegion(op_.window, images.input(), output);
  }

 protected:
  IntegerKernel(const Node& node, Isa isa)
      : op_(*node.op.As<IntegerLayer>()),
        bytes_(&BytesFor(isa)),
        elementwise_(&ElementwiseFor(isa)) {}

  const IntegerLayer& op() const { return op_; }
  const ByteRoutines& bytes() const { return *bytes_; }
  const ElementwiseRoutines& elementwise() const { return *elementwise_; }

  static const float* StepsOf(const Node& node) {
    return ConstantOperand(node, IntegerLayer::kWeightSteps).as();
  }
  static float InputStep(const Images& images) {
    return *images.inputs[IntegerLayer::kInputStep].data;
  }
  static int32_t InputZeroPoint(const Images& images) {
    return ZeroPointOf(*images.inputs[IntegerLayer::kInputZeroPoint].data);
  }

 private:
  IntegerLayer op_;
  const ByteRoutines* bytes_;
  const ElementwiseRoutines* elementwise_;
};

}  // namespace proa::core::cpu
