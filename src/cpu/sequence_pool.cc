#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/simd/elementwise.h"
#include "ops/sequence.h"

namespace proa::core::cpu {
namespace {

class SequencePoolKernel final : public Kernel {
 public:
  SequencePoolKernel(const SequencePool& op, Isa isa) : op_(op), routines_(&ElementwiseFor(isa)) {}

  void Run(const Call& call) const override {
    const View x = call.inputs[0];
    const Sequences sequences(call.inputs[1], x.shape[0]);
    const int64_t width = Product(x.shape.subspan(1));
    call.workers.ForRanges(
        sequences.size(), x.shape[0] * (width / 8 + 10), 0, [&](Range part, float*) {
          for (int64_t i = part.begin; i < part.end; ++i) {
            const Range rows = op_.Counted(sequences[i]);
            Pool(x.as() + rows.begin * width, rows.size(), width, call.outputs[0].as() + i * width);
          }
        });
  }

 private:
  void Pool(const float* x, int64_t rows, int64_t width, float* out) const {
    if (rows == 0) {
      std::fill_n(out, width, op_.empty);
      return;
    }
    const Binary combine = {op_.fn == SequencePool::Fn::kMax ? Binary::Fn::kMax : Binary::Fn::kAdd};
    std::copy_n(x, width, out);
    for (int64_t row = 1; row < rows; ++row)
      routines_->binary(combine, out, x + row * width, out, width);
    if (const float factor = op_.Factor(rows); factor != 1) {
      routines_->unary({.fn = Unary::Fn::kClamp, .scale = factor}, out, out, width);
    }
  }

  SequencePool op_;
  const ElementwiseRoutines* routines_;
};

}  // namespace

std::unique_ptr<Kernel> MakeSequencePool(const Node& node, Isa isa) {
  return std::make_unique<SequencePoolKernel>(*node.op.As<SequencePool>(), isa);
}

}  // namespace proa::core::cpu
