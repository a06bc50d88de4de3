// Products of two tensors that both vary, so that the right one is packed during the run.

#include "ops/products.h"

#include <algorithm>

#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/simd/rows.h"

namespace proa::core::cpu {
namespace {

/// Calls `visit(matrix, rows, scratch)` for all rows of a batch of matrices, on all threads. A task
/// has few matrices, since it packs each for itself.
void ForMatrixRows(const Call& call, int64_t matrices, int64_t rows, int64_t cycles_per_row,
                   int64_t scratch_floats, const auto& visit) {
  call.workers.ForRanges(matrices * rows, matrices * rows * cycles_per_row, scratch_floats,
                         [&](Range all, float* scratch) {
                           while (all.size() > 0) {
                             const int64_t first = all.begin % rows;
                             const int64_t count = std::min(all.size(), rows - first);
                             visit(all.begin / rows, Range{first, first + count}, scratch);
                             all.begin += count;
                           }
                         });
}

/// Rounding the right operand anew in each run pays only if this many left rows share it.
Precision PrecisionFor(int64_t rows, Precision allowed) {
  constexpr int64_t kFewestRows = 192;
  return rows >= kFewestRows ? allowed : Precision::kFp32;
}

bool MayGain(Precision precision, Isa isa) {
  return precision == Precision::kFp32 || MultipliesPairsFaster(isa);
}

class MatMulKernel final : public Kernel {
 public:
  MatMulKernel(Isa isa, Precision precision) : isa_(isa), precision_(precision) {}

  void Run(const Call& call) const override {
    const View a = call.inputs[0];
    const View b = call.inputs[1];
    const View y = call.outputs[0];
    const ShapeSpan batch = y.shape.first(y.rank() - 2);
    const int64_t height = y.shape[y.rank() - 2];
    const int64_t depth = a.columns();
    const int64_t width = y.columns();
    const PackedMatrix shape(isa_, depth, width, PrecisionFor(height, precision_));
    ForMatrixRows(call, Product(batch), height, shape.CyclesPerRow(),
                  shape.floats() + Gemm::ScratchFloats(shape),
                  [&](int64_t matrix, Range rows, float* scratch) {
                    const PerAxis index = Unravel(matrix, batch);
                    float* left = a.as() + Offset(index, BroadcastStrides(a.shape, y.rank()));
                    PackedMatrix right = shape;
                    right.PackInto(
                        scratch,
                        {b.as() + Offset(index, BroadcastStrides(b.shape, y.rank())), width});
                    Gemm gemm(isa_, right, scratch + shape.floats());
                    gemm.Add(rows.size(), {left + rows.begin * depth, depth},
                             {y.as() + (matrix * height + rows.begin) * width, width});
                    gemm.Flush();
                  });
  }

 private:
  Isa isa_;
  Precision precision_;
};

/// Takes one head at a time, and a few queries of it, whose scores never leave the cache.
class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const Attention& op, Isa isa, Precision precision)
      : op_(op), isa_(isa), precision_(precision), rows_(&RowsFor(isa)) {}

  void Run(const Call& call) const override {
    const ShapeSpan query = call.inputs[0].shape;
    const ShapeSpan value = call.inputs[2].shape;
    const PackedMatrix keys(isa_, query[3], value[1], PrecisionFor(query[1], precision_));
    const PackedMatrix values(isa_, value[1], value[3], PrecisionFor(query[1], precision_));
    ForMatrixRows(call, query[0] * query[2], query[1],
                  2 * keys.CyclesPerRow() + values.CyclesPerRow(),
                  keys.floats() + values.floats() + (kQueries + 1) * ScoreStride(value[1]) +
                      std::max(Gemm::ScratchFloats(keys), Gemm::ScratchFloats(values)),
                  [&](int64_t head, Range queries, float* scratch) {
                    Attend(call, head / query[2], head % query[2], queries, keys, values, scratch);
                  });
  }

 private:
  static constexpr int64_t kQueries = 24;

  static int64_t ScoreStride(int64_t keys) { return RoundUp(keys, kLineFloats); }

  void Attend(const Call& call, int64_t item, int64_t head, Range queries, PackedMatrix keys,
              PackedMatrix values, float* scratch) const {
    const auto rows_of = [&](const View& view, int64_t first) {
      return Gemm::Rows{&view.at(item, first, head, 0), view.shape[2] * view.shape[3]};
    };
    const auto key_rows = rows_of(call.inputs[1], 0);
    const auto value_rows = rows_of(call.inputs[2], 0);
    keys.PackInto(scratch, {key_rows.first, 1, key_rows.stride});
    values.PackInto(scratch + keys.floats(), {value_rows.first, value_rows.stride});

    const int64_t length = keys.columns();
    const int64_t stride = ScoreStride(length);
    float* scores = scratch + keys.floats() + values.floats();
    float* stretched_mask = scores + kQueries * stride;
    const View mask = call.Optional(3);
    const PerAxis mask_strides = BroadcastStrides(mask.shape, 4);
    Gemm score(isa_, keys, stretched_mask + stride);
    Gemm weigh(isa_, values, stretched_mask + stride);
    for (int64_t first = queries.begin; first < queries.end; first += kQueries) {
      const int64_t count = std::min(kQueries, queries.end - first);
      score.Add(count, rows_of(call.inputs[0], first), {scores, stride});
      score.Flush();
      for (int64_t i = 0; i < count; ++i) {
        const float* added =
            mask ? mask.as() + Offset({item, head, first + i}, mask_strides) : nullptr;
        if (added != nullptr && mask.columns() != length) {
          std::fill_n(stretched_mask, length, *added);
          added = stretched_mask;
        }
        rows_->softmax(scores + i * stride, op_.scale, added, scores + i * stride, length);
      }
      weigh.Add(count, {scores, stride}, rows_of(call.outputs[0], first));
      weigh.Flush();
    }
  }

  Attention op_;
  Isa isa_;
  Precision precision_;
  const RowRoutines* rows_;
};

}  // namespace

std::unique_ptr<Kernel> MakeMatMul(const Node& node, Isa isa, Precision precision) {
  if (node.outputs[0].dtype() != DType::kFloat32 || !MayGain(precision, isa)) return nullptr;
  return std::make_unique<MatMulKernel>(isa, precision);
}

std::unique_ptr<Kernel> MakeAttention(const Node& node, Isa isa, Precision precision) {
  if (!MayGain(precision, isa)) return nullptr;
  return std::make_unique<AttentionKernel>(*node.op.As<Attention>(), isa, precision);
}

}  // namespace proa::core::cpu
