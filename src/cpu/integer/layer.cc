// A dense or grouped layer on bytes. The windows of a block of pixels are laid out as the left rows
// of a product, whose sums are requantized while they are still in the cache.

#include <cstring>

#include "cpu/gemm.h"
#include "cpu/integer/integer_kernel.h"
#include "cpu/integer/packed_levels.h"
#include "cpu/kernels.h"

namespace proa::core::cpu {
namespace {

constexpr int64_t kBlockRows = 96;
/// The panels whose sums are held as floats at once.
constexpr int64_t kChunkPanels = 4;

template <class T>
using PerRow = std::array<T, kBlockRows + PanelProduct::kSpareRows>;

/// The pixels that are multiplied together, at the first channel of their group.
struct Block {
  int64_t rows = 0;
  PerRow<const float*> left;
  PerRow<uint8_t*> output;
  PerRow<const float*> residual;
  PerRow<float> steps;
};

/// Copies the `depth` channels from `channel` on of each pixel under a window to `to`.
void GatherWindow(const Image& input, const Window& window, std::array<int64_t, 3> pixel,
                  int64_t channel, int64_t depth, uint8_t padding, uint8_t* to) {
  const auto& [y, x, mode] = window;
  const auto [item, row, column] = pixel;
  const Range sources = x.Sources({column, column + 1});
  const bool is_one_run = depth == input.pixel_stride && x.dilation == 1 && sources.begin >= 0 &&
                          sources.end <= input.width;
  const int64_t runs = is_one_run ? 1 : x.size;
  const int64_t length = is_one_run ? x.size * depth : depth;
  for (int64_t i = 0; i < y.size; ++i) {
    for (int64_t j = 0; j < runs; ++j, to += length) {
      if (input.Contains(y.Source(row, i), x.Source(column, j))) {
        std::memcpy(to, input.Bytes(item, y.Source(row, i), x.Source(column, j)) + channel, length);
      } else {
        std::memset(to, padding, length);
      }
    }
  }
}

class IntegerLayerKernel final : public IntegerKernel {
 public:
  IntegerLayerKernel(const Node& node, Isa isa)
      : IntegerKernel(node, isa),
        depth_(WeightsOf(node).rows()),
        chunk_floats_(kChunkPanels * GemmFor(isa).panel_vectors * GemmFor(isa).lanes) {
    const View weights = WeightsOf(node);
    for (int64_t group = 0; group < op().groups; ++group) {
      groups_.emplace_back(isa, weights, Range{0, weights.columns()}.Part(group, op().groups),
                           StepsOf(node), BiasOf(node));
    }
    // An odd number of cache lines, so that a tile's rows fall in different sets.
    row_floats_ = (CeilDiv(panels().words(), kLineFloats) | 1) * kLineFloats;
  }

  bool CanUnpack(size_t operand) const override { return operand == kLayerWeights; }
  void Unpack(size_t, const View& to) const override {
    for (const PackedLevels& group : groups_) group.Unpack(to);
  }

  Traits TraitsFor(const Images&) const override {
    return {.cycles_per_pixel = op().groups * (panels().CyclesPerRow() + 20 + depth_ / 16),
            .channel_blocks = op().groups > 1 ? op().groups : panels().count(),
            .scratch_floats = kBlockRows * (row_floats_ + chunk_floats_) + row_floats_,
            .weight_bytes = op().groups * panels().floats() * int64_t{sizeof(float)}};
  }

  void Compute(const Images& images, const Region& region, float* scratch) const override {
    if (op().groups == 1) return ComputeGroup(images, region, 0, region.blocks, scratch);
    for (int64_t group = region.blocks.begin; group < region.blocks.end; ++group)
      ComputeGroup(images, region, group, {0, panels().count()}, scratch);
  }

 private:
  const Panels& panels() const { return groups_[0].panels(); }

  void ComputeGroup(const Images& images, const Region& region, int64_t group, Range own_panels,
                    float* scratch) const {
    const Image& input = images.input();
    const Window window = op().window.Resolved(input.height, input.width);
    const int64_t channels = input.channels / op().groups;
    const int64_t first_output = group * panels().columns();
    const int32_t zero_point = InputZeroPoint(images);
    const bool has_pairs = groups_[0].terms() == Terms::kPairs;
    float* sums = scratch + kBlockRows * row_floats_;
    auto* gathered = reinterpret_cast<uint8_t*>(sums + kBlockRows * chunk_floats_);

    Block block;
    block.steps.fill(InputStep(images));
    ForRows(region, [&](int64_t item, int64_t row) {
      for (int64_t column = region.columns.begin; column < region.columns.end; ++column) {
        // What lies past a row's terms in its last word meets weights of 0.
        float* left = scratch + block.rows * row_floats_;
        uint8_t* to = has_pairs ? gathered : reinterpret_cast<uint8_t*>(left);
        const uint8_t* terms = to;
        if (has_pairs && depth_ == channels &&
            input.Contains(window.y.Source(row, 0), window.x.Source(column, 0))) {
          terms = input.Bytes(item, window.y.Source(row, 0), window.x.Source(column, 0)) +
                  group * channels;
        } else {
          GatherWindow(input, window, {item, row, column}, group * channels, channels,
                       static_cast<uint8_t>(zero_point), to);
        }
        if (has_pairs) bytes().center(terms, zero_point, reinterpret_cast<int16_t*>(left), depth_);

        const float* residual = images.residual().Pixel(item, row, column);
        block.left[block.rows] = left;
        block.residual[block.rows] = residual != nullptr ? residual + first_output : nullptr;
        block.output[block.rows] =
            images.output.Bytes(item, row, column) + first_output * images.output.element_bytes;
        if (++block.rows == kBlockRows)
          Flush(block, groups_[group].panels(), own_panels, zero_point, sums);
      }
    });
    Flush(block, groups_[group].panels(), own_panels, zero_point, sums);
  }

  void Flush(Block& block, const Panels& weights, Range own_panels, int32_t zero_point,
             float* sums) const {
    const int64_t rows = std::exchange(block.rows, 0);
    if (rows == 0) return;
    RepeatLast(block.left, rows);
    RepeatLast(block.residual, rows);
    const Epilogue& epilogue = op().epilogue;
    const bool is_cheap = IsCheap(epilogue.activation);
    const bool has_residual = block.residual[0] != nullptr;
    PerRow<float*> out;
    for (int64_t first = own_panels.begin; first < own_panels.end; first += kChunkPanels) {
      const Range chunk = {first, std::min(first + kChunkPanels, own_panels.end)};
      const Range columns = weights.ColumnsOf(chunk);
      for (int64_t i = 0; i < rows; ++i) {
        out[i] = op().requantizes ? sums + i * chunk_floats_ - columns.begin
                                  : reinterpret_cast<float*>(block.output[i]);
      }
      RepeatLast(out, rows);
      weights.Multiply({.left = block.left.data(),
                        .out = out.data(),
                        .residual = has_residual && is_cheap ? block.residual.data() : nullptr,
                        .rows = rows,
                        .layout = {weights.words()},
                        .epilogue = &epilogue,
                        .steps = block.steps.data(),
                        .zero_point = zero_point},
                       chunk);
      for (int64_t i = 0; i < rows; ++i) {
        float* own = out[i] + columns.begin;
        if (!is_cheap) {
          FinishSums(elementwise(), epilogue, own,
                     has_residual ? block.residual[i] + columns.begin : nullptr, columns.size());
        }
        if (op().requantizes)
          bytes().quantize(op().output, own, block.output[i] + columns.begin, columns.size());
      }
    }
  }

  int64_t depth_;
  int64_t chunk_floats_;
  int64_t row_floats_;
  std::vector<PackedLevels> groups_;
};

}  // namespace

std::unique_ptr<Kernel> MakeIntegerLayer(const Node& node, Isa isa) {
  return IntegerKernel::Covers(node) ? std::make_unique<IntegerLayerKernel>(node, isa) : nullptr;
}

}  // namespace proa::core::cpu
