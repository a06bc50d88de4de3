// Runs a chain a block at a time: each step is a vector loop over a block that stays in the L1
// cache, so the tensors themselves are passed over once.

#include <algorithm>
#include <array>
#include <bitset>

#include "cpu/image_kernel.h"
#include "cpu/kernels.h"
#include "cpu/simd/elementwise.h"

namespace proa::core::cpu {
namespace {

constexpr int64_t kBlockFloats = 1024;
constexpr size_t kMaxOperands = Chain::kMaxInputs + 1;

/// Strided operands of one shape. The inputs come first, and then the output.
struct Operands {
  size_t inputs;
  size_t rank;
  PerAxis shape = {};
  std::array<float*, kMaxOperands> data = {};
  std::array<PerAxis, kMaxOperands> strides = {};
};

/// The operands as planes of rows and columns, cut into blocks that are contiguous in the output:
/// several whole rows, or a part of one.
struct Grid : Operands {
  explicit Grid(const Operands& operands) : Operands(operands) {
    rank = Coalesce(shape, rank, std::span(strides).first(inputs + 1));
    const PerAxis& output = strides[inputs];
    block_columns = output[rank - 1] == 1 ? std::min(columns(), kBlockFloats) : 1;
    block_rows = output[rank - 2] == block_columns ? kBlockFloats / block_columns : 1;
    blocks = shape;
    blocks[rank - 2] = CeilDiv(rows(), block_rows);
    blocks[rank - 1] = CeilDiv(columns(), block_columns);
  }

  int64_t rows() const { return shape[rank - 2]; }
  int64_t columns() const { return shape[rank - 1]; }
  ShapeSpan Blocks() const { return {blocks.data(), rank}; }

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
      if (column_stride == 1) {
        std::copy_n(from, columns, to);
      } else {
        for (int64_t column = 0; column < columns; ++column)
          to[column] = from[column * column_stride];
      }
    }
    held_ = first;
    held_floats_ = rows * columns;
    return buffer;
  }

 private:
  const float* held_ = nullptr;
  int64_t held_floats_ = 0;
};

class Evaluator {
 public:
  Evaluator(const Node& node, Isa isa)
      : op_(*node.op.As<Chain>()), inputs_(node.inputs.size()), routines_(&ElementwiseFor(isa)) {}

  size_t inputs() const { return inputs_; }
  int64_t Cycles(int64_t elements) const { return elements * Buffers() / 8; }
  int64_t ScratchFloats() const { return Buffers() * kBlockFloats; }

  void Compute(const Grid& grid, Range blocks, float* scratch) const {
    const size_t row_axis = grid.rank - 2;
    std::array<BlockReader, Chain::kMaxInputs> readers;
    std::array<const float*, Chain::kMaxInputs + Chain::kMaxSteps> operands = {};
    PerAxis block = Unravel(blocks.begin, grid.Blocks());
    for (int64_t i = 0; i < blocks.size(); ++i, Advance(block, grid.Blocks())) {
      PerAxis index = block;
      index[row_axis] *= grid.block_rows;
      index[row_axis + 1] *= grid.block_columns;
      const int64_t rows = std::min(grid.block_rows, grid.rows() - index[row_axis]);
      const int64_t columns = std::min(grid.block_columns, grid.columns() - index[row_axis + 1]);
      const auto start_of = [&](size_t operand) {
        return grid.data[operand] + Offset(index, grid.strides[operand]);
      };

      size_t next = 0;
      for (; next < inputs_; ++next) {
        const PerAxis& strides = grid.strides[next];
        operands[next] = readers[next].Read(start_of(next), rows, strides[row_axis], columns,
                                            strides[row_axis + 1], scratch + next * kBlockFloats);
      }
      for (const Chain::Step& step : op_.steps) {
        float* result =
            &step == &op_.steps.back() ? start_of(inputs_) : scratch + next * kBlockFloats;
        if (const auto* unary = std::get_if<Unary>(&step.op)) {
          routines_->unary(*unary, operands[step.a], result, rows * columns);
        } else {
          routines_->binary(std::get<Binary>(step.op), operands[step.a], operands[step.b], result,
                            rows * columns);
        }
        operands[next++] = result;
      }
    }
  }

 private:
  int64_t Buffers() const { return static_cast<int64_t>(inputs_ + op_.steps.size()); }

  Chain op_;
  size_t inputs_;
  const ElementwiseRoutines* routines_;
};

class ChainKernel final : public Kernel {
 public:
  ChainKernel(const Node& node, Isa isa) : evaluator_(node, isa) {}

  void Run(const Call& call) const override {
    const View y = call.outputs[0];
    Operands operands = {evaluator_.inputs(), y.rank()};
    std::ranges::copy(y.shape, operands.shape.begin());
    for (size_t i = 0; i <= operands.inputs; ++i) {
      const View& view = i < operands.inputs ? call.inputs[i] : y;
      operands.data[i] = view.as();
      operands.strides[i] = BroadcastStrides(view.shape, y.rank());
    }
    const Grid grid(operands);
    call.workers.ForRanges(
        Product(grid.Blocks()), evaluator_.Cycles(y.size()), evaluator_.ScratchFloats(),
        [&](Range blocks, float* scratch) { evaluator_.Compute(grid, blocks, scratch); });
  }

 private:
  Evaluator evaluator_;
};

/// The same for images, a region at a time, so that the chain can be in a pipeline.
class ImageChainKernel final : public ImageKernel {
 public:
  ImageChainKernel(const Node& node, Isa isa) : evaluator_(node, isa) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      is_full_size_[i] = SameShape(node.inputs[i].shape(), node.outputs[0].shape());
    }
  }

  bool ReadsByRegion(size_t operand) const override { return is_full_size_[operand]; }

  Traits TraitsFor(const Images& images) const override {
    return {.cycles_per_pixel = 1 + evaluator_.Cycles(images.output.channels),
            .scratch_floats = evaluator_.ScratchFloats()};
  }

  void Compute(const Images& images, const Region& region, float* scratch) const override {
    const PerAxis corner = {region.batch.begin, region.rows.begin, region.columns.begin};
    Operands operands = {
        evaluator_.inputs(),
        4,
        {region.batch.size(), region.rows.size(), region.columns.size(), images.output.channels}};
    for (size_t i = 0; i <= operands.inputs; ++i) {
      const Image& image = i < operands.inputs ? images.inputs[i] : images.output;
      operands.strides[i] = {image.batch > 1 ? image.batch_stride : 0,
                             image.height > 1 ? image.row_stride : 0,
                             image.width > 1 ? image.pixel_stride : 0, image.channels > 1 ? 1 : 0};
      operands.data[i] = image.data + Offset(corner, operands.strides[i]);
    }
    const Grid grid(operands);
    evaluator_.Compute(grid, {0, Product(grid.Blocks())}, scratch);
  }

 private:
  Evaluator evaluator_;
  std::bitset<Chain::kMaxInputs> is_full_size_;
};

}  // namespace

std::unique_ptr<Kernel> MakeChain(const Node& node, Isa isa) {
  return std::make_unique<ChainKernel>(node, isa);
}

std::unique_ptr<Kernel> MakeImageChain(const Node& node, Isa isa) {
  // Below rank 4, only numbers and vectors of channels mean the same as images as they do here.
  const auto fits = [](Value x) { return x.rank() == 4 || x.rank() <= 1; };
  const Value y = node.outputs[0];
  const bool is_image = y.rank() == 4 && (y.dim(1) != 1 || y.dim(2) != 1);
  return is_image && std::ranges::all_of(node.inputs, fits)
             ? std::make_unique<ImageChainKernel>(node, isa)
             : nullptr;
}

}  // namespace proa::core::cpu
