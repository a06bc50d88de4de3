// Runs a chain a block at a time: each step is a vector loop over a block that stays in the L1
// cache, so the tensors themselves are passed over once.

#include <algorithm>
#include <array>

#include "cpu/kernels.h"
#include "cpu/simd/elementwise.h"

namespace proa::cpu {
namespace {

constexpr int64_t kBlockFloats = 1024;

/// The output as planes of rows and columns, cut into blocks that are contiguous in it: several
/// whole rows, or a part of one.
struct Grid {
  explicit Grid(const Call& call) {
    const View y = call.outputs[0];
    std::ranges::copy(y.shape, shape.begin());
    for (size_t i = 0; i < call.inputs.size(); ++i) strides[i] = BroadcastStrides(call.inputs[i].shape, y.rank());
    row_axis = Coalesce(shape, y.rank(), std::span(strides).first(call.inputs.size())) - 2;
    block_columns = std::min(columns(), kBlockFloats);
    block_rows = kBlockFloats / block_columns;
    blocks = shape;
    blocks[row_axis] = CeilDiv(rows(), block_rows);
    blocks[row_axis + 1] = CeilDiv(columns(), block_columns);
  }

  int64_t rows() const { return shape[row_axis]; }
  int64_t columns() const { return shape[row_axis + 1]; }
  ShapeSpan Blocks() const { return {blocks.data(), row_axis + 2}; }

  PerAxis shape = {};
  std::array<PerAxis, Chain::kMaxInputs> strides = {};
  size_t row_axis;
  int64_t block_rows;
  int64_t block_columns;
  /// How many there are along each axis.
  PerAxis blocks = {};
};

/// An input's elements for one block after another, stretched into a buffer if they are not dense.
class BlockReader {
 public:
  const float* Read(const float* first, int64_t rows, int64_t row_stride, int64_t columns,
                    int64_t column_stride, float* buffer) {
    if (column_stride == 1 && (rows == 1 || row_stride == columns)) return first;
    // A number or a vector of channels is the same for many blocks, and is stretched only once.
    if (first == held_ && rows * columns <= held_floats_) return buffer;
    for (int64_t row = 0; row < rows; ++row) {
      const float* from = first + row * row_stride;
      float* to = buffer + row * columns;
      column_stride == 0 ? std::fill_n(to, columns, *from) : std::copy_n(from, columns, to);
    }
    held_ = first;
    held_floats_ = rows * columns;
    return buffer;
  }

 private:
  const float* held_ = nullptr;
  int64_t held_floats_ = 0;
};

class ChainKernel final : public Kernel {
 public:
  ChainKernel(Chain op, Isa isa) : op_(std::move(op)), routines_(&ElementwiseFor(isa)) {}

  void Run(const Call& call) const override {
    const Grid grid(call);
    const auto operands = static_cast<int64_t>(call.inputs.size() + op_.steps.size());
    call.workers.ForRanges(Product(grid.Blocks()), call.outputs[0].size() * operands / 8, operands * kBlockFloats,
                           [&](Range blocks, float* scratch) { Compute(call, grid, blocks, scratch); });
  }

 private:
  void Compute(const Call& call, const Grid& grid, Range blocks, float* scratch) const {
    const size_t row_axis = grid.row_axis;
    const PerAxis output_strides = RowMajorStrides({grid.shape.data(), row_axis + 2});
    std::array<BlockReader, Chain::kMaxInputs> readers;
    std::array<const float*, Chain::kMaxInputs + Chain::kMaxSteps> operands = {};
    PerAxis block = Unravel(blocks.begin, grid.Blocks());
    for (int64_t i = 0; i < blocks.size(); ++i, Advance(block, grid.Blocks())) {
      PerAxis index = block;
      index[row_axis] *= grid.block_rows;
      index[row_axis + 1] *= grid.block_columns;
      const int64_t rows = std::min(grid.block_rows, grid.rows() - index[row_axis]);
      const int64_t columns = std::min(grid.block_columns, grid.columns() - index[row_axis + 1]);

      size_t next = 0;
      for (; next < call.inputs.size(); ++next) {
        const PerAxis& strides = grid.strides[next];
        operands[next] = readers[next].Read(call.inputs[next].as() + Offset(index, strides), rows, strides[row_axis],
                                            columns, strides[row_axis + 1], scratch + next * kBlockFloats);
      }
      for (const Chain::Step& step : op_.steps) {
        float* result = &step == &op_.steps.back() ? call.outputs[0].as() + Offset(index, output_strides)
                                                   : scratch + next * kBlockFloats;
        if (const auto* unary = std::get_if<Unary>(&step.op)) {
          routines_->unary(*unary, operands[step.a], result, rows * columns);
        } else {
          routines_->binary(std::get<Binary>(step.op), operands[step.a], operands[step.b], result, rows * columns);
        }
        operands[next++] = result;
      }
    }
  }

  Chain op_;
  const ElementwiseRoutines* routines_;
};

}  // namespace

std::unique_ptr<Kernel> MakeChain(const Node& node, Isa isa) {
  return std::make_unique<ChainKernel>(*node.op.As<Chain>(), isa);
}

}  // namespace proa::cpu
