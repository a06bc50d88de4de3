// Quantize and Dequantize, where no layer has taken them in.

#include "cpu/image_kernel.h"
#include "cpu/kernels.h"
#include "cpu/simd/bytes.h"

namespace proa::core::cpu {
namespace {

class ByteMap {
 public:
  ByteMap(const Node& node, Isa isa) : routines_(&BytesFor(isa)) {
    if (const auto* rule = node.op.As<Quantize>()) rule_ = *rule;
  }

  static int64_t Cycles(int64_t elements) { return 1 + elements / 4; }

  void Apply(const void* x, float number, float zero_point, void* y, int64_t count) const {
    if (rule_) {
      routines_->quantize({*rule_, number, zero_point}, static_cast<const float*>(x),
                          static_cast<uint8_t*>(y), count);
    } else {
      routines_->dequantize(static_cast<const uint8_t*>(x), number, zero_point,
                            static_cast<float*>(y), count);
    }
  }

 private:
  const ByteRoutines* routines_;
  /// None for a Dequantize.
  std::optional<Quantize> rule_;
};

class ByteMapKernel final : public Kernel {
 public:
  ByteMapKernel(const Node& node, Isa isa) : map_(node, isa) {}

  void Run(const Call& call) const override {
    const View x = call.inputs[0];
    const View y = call.outputs[0];
    call.workers.ForRanges(x.size(), ByteMap::Cycles(x.size()), 0, [&](Range own, float*) {
      map_.Apply(x.as<std::byte>() + own.begin * SizeOf(x.dtype), *call.inputs[1].as(),
                 *call.inputs[2].as(), y.as<std::byte>() + own.begin * SizeOf(y.dtype), own.size());
    });
  }

 private:
  ByteMap map_;
};

/// The same for images, so that the floats between two quantized tensors stay in a pipeline.
class ByteImageMapKernel final : public ImageKernel {
 public:
  ByteImageMapKernel(const Node& node, Isa isa) : map_(node, isa) {}

  Traits TraitsFor(const Images& images) const override {
    return {ByteMap::Cycles(images.output.channels)};
  }

  void Compute(const Images& images, const Region& region, float*) const override {
    const int64_t column = region.columns.begin;
    ForRows(region, [&](int64_t item, int64_t row) {
      map_.Apply(images.input().Bytes(item, row, column), *images.inputs[1].data,
                 *images.inputs[2].data, images.output.Bytes(item, row, column),
                 region.columns.size() * images.output.channels);
    });
  }

 private:
  ByteMap map_;
};

}  // namespace

std::unique_ptr<Kernel> MakeByteMap(const Node& node, Isa isa) {
  return std::make_unique<ByteMapKernel>(node, isa);
}

std::unique_ptr<Kernel> MakeByteImageMap(const Node& node, Isa isa) {
  return node.outputs[0].rank() == 4 ? std::make_unique<ByteImageMapKernel>(node, isa) : nullptr;
}

}  // namespace proa::core::cpu
