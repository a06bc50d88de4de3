#include "ops/sparse.h"

#include <atomic>
#include "cpu/kernels.h"
#include "cpu/simd/sparse.h"

namespace proa::core::cpu {
namespace {

class SparseMatMulKernel final : public Kernel {
 public:
  explicit SparseMatMulKernel(Isa isa) : routines_(&SparseFor(isa)) {}

  void Run(const Call& call) const override {
    const View dense = call.inputs[SparseMatMul::kDense];
    const View indices = call.inputs[SparseMatMul::kIndices];
    const SparseProduct product = {Sequences(call.inputs[SparseMatMul::kEnds], indices.size()),
                                   indices.as<int32_t>(),
                                   call.inputs[SparseMatMul::kValues].as(),
                                   dense.as(),
                                   call.outputs[0].as(),
                                   dense.columns()};
    // Tasks that follow one another share a block of the dense columns, which so stays in cache.
    const int64_t blocks = CeilDiv(product.width, routines_->block_columns);
    const int64_t rows = product.entries.size();
    const int64_t tasks =
        call.workers.TasksFor((indices.size() + 8 * rows) * CeilDiv(product.width, 16));
    const int64_t parts = std::min(CeilDiv(tasks, blocks), rows);
    std::atomic<bool> is_valid = true;
    call.workers.For(blocks * parts, 0, [&](int64_t task, float*) {
      const Range own = Range{0, rows}.Part(task % parts, parts);
      const Range entries = {product.entries[own.begin].begin, product.entries[own.end - 1].end};
      if (!routines_->all_below(product.indices + entries.begin, entries.size(), dense.shape[0])) {
        is_valid.store(false, std::memory_order_relaxed);
        return;
      }
      const int64_t column = task / parts * routines_->block_columns;
      routines_->multiply(product, own,
                          {column, std::min(column + routines_->block_columns, product.width)});
    });
    if (!is_valid) SparseMatMul::RequireColumns(indices, dense.shape[0]);
  }

 private:
  const SparseRoutines* routines_;
};

}  // namespace

std::unique_ptr<Kernel> MakeSparseMatMul(const Node&, Isa isa) {
  return std::make_unique<SparseMatMulKernel>(isa);
}

}  // namespace proa::core::cpu
