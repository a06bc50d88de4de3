#include "ops/reductions.h"

#include <algorithm>
#include <cmath>

#include "cpu/kernels.h"
#include "cpu/simd/pixels.h"
#include "cpu/simd/rows.h"

namespace proa::core::cpu {
namespace {

/// Calls `visit` with the offset of each row of `x`, on all threads.
void ForEachRow(const Call& call, int64_t cycles_per_vector, const auto& visit) {
  const View x = call.inputs[0];
  const int64_t cycles = x.rows() * (40 + x.columns() / 16 * cycles_per_vector);
  call.workers.ForRanges(x.rows(), cycles, 0, [&](Range rows, float*) {
    for (int64_t row = rows.begin; row < rows.end; ++row) visit(row * x.columns());
  });
}

class SoftmaxKernel final : public Kernel {
 public:
  explicit SoftmaxKernel(Isa isa) : routines_(&RowsFor(isa)) {}

  bool WorksInPlace() const override { return true; }

  void Run(const Call& call) const override {
    const View x = call.inputs[0];
    ForEachRow(call, 10, [&](int64_t offset) {
      routines_->softmax(x.as() + offset, 1, nullptr, call.outputs[0].as() + offset, x.columns());
    });
  }

 private:
  const RowRoutines* routines_;
};

class LayerNormKernel final : public Kernel {
 public:
  LayerNormKernel(const LayerNorm& op, Isa isa) : op_(op), routines_(&RowsFor(isa)) {}

  void Run(const Call& call) const override {
    const View x = call.inputs[0];
    ForEachRow(call, 6, [&](int64_t offset) {
      routines_->layer_norm(x.as() + offset, call.inputs[1].as(), call.inputs[2].as(), op_.epsilon,
                            call.outputs[0].as() + offset, x.columns());
    });
  }

 private:
  LayerNorm op_;
  const RowRoutines* routines_;
};

/// Reduces the middle axis of [outer, length, inner]. A long one is cut into blocks that follow
/// from the shape alone, and their results are combined in order, so the threads cannot change a
/// bit.
class ReduceKernel final : public Kernel {
 public:
  ReduceKernel(Reduce op, Isa isa)
      : op_(std::move(op)), rows_(&RowsFor(isa)), pixels_(&PixelsFor(isa)) {}

  void Run(const Call& call) const override {
    const View x = call.inputs[0];
    const int64_t outer = Product(x.shape.first(op_.axes.front()));
    const int64_t inner = Product(x.shape.subspan(op_.axes.back() + 1));
    const int64_t length = x.size() / (outer * inner);
    const float factor = op_.fn == Reduce::Fn::kMean ? 1 / static_cast<float>(length) : 1;
    // Small enough for the L1 cache, and to keep the rounding of a long sum low.
    constexpr int64_t kBlockFloats = 8 << 10;
    constexpr int64_t kShortestBlock = 32;
    const int64_t blocks =
        std::max<int64_t>(CeilDiv(length, std::max(kBlockFloats / inner, kShortestBlock)), 1);
    float* y = call.outputs[0].as();
    float* partial = blocks == 1 ? y : call.workers.SharedScratch(outer * blocks * inner);

    call.workers.ForRanges(outer * blocks, x.size() / 8, 0, [&](Range tasks, float*) {
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        const Range part = Range{0, length}.Part(task % blocks, blocks);
        Combine(x.as() + (task / blocks * length + part.begin) * inner, part.size(), inner,
                blocks == 1 ? factor : 1, partial + task * inner);
      }
    });
    for (int64_t i = 0; blocks > 1 && i < outer; ++i) {
      Combine(partial + i * blocks * inner, blocks, inner, factor, y + i * inner);
    }
  }

 private:
  void Combine(const float* x, int64_t length, int64_t inner, float factor, float* y) const {
    const bool is_max = op_.fn == Reduce::Fn::kMax;
    const PoolKind kind = is_max ? PoolKind::kMax : PoolKind::kAverage;
    if (op_.fn == Reduce::Fn::kMin) {
      *y = rows_->least(x, length);
    } else if (inner == 1) {
      *y = rows_->reduce(kind, x, length) * factor;
    } else {
      pixels_->pool({kind, x, 1, 0, length, inner, inner, is_max ? -INFINITY : factor}, y);
    }
  }

  Reduce op_;
  const RowRoutines* rows_;
  const PixelRoutines* pixels_;
};

}  // namespace

std::unique_ptr<Kernel> MakeSoftmax(const Node&, Isa isa) {
  return std::make_unique<SoftmaxKernel>(isa);
}

std::unique_ptr<Kernel> MakeLayerNorm(const Node& node, Isa isa) {
  return std::make_unique<LayerNormKernel>(*node.op.As<LayerNorm>(), isa);
}

std::unique_ptr<Kernel> MakeReduce(const Node& node, Isa isa) {
  const Reduce& op = *node.op.As<Reduce>();
  const bool is_one_run = op.axes.back() - op.axes.front() + 1 == std::ssize(op.axes);
  const bool fits = is_one_run && node.outputs[0].dtype() == DType::kFloat32 &&
                    (op.fn != Reduce::Fn::kMin || op.axes.back() == node.inputs[0].rank() - 1) &&
                    op.fn != Reduce::Fn::kProduct;
  return fits ? std::make_unique<ReduceKernel>(op, isa) : nullptr;
}

}  // namespace proa::core::cpu
