// A dense or grouped layer on bytes. Each pixel under a tile is copied once into the words that the
// product takes, whose windows are then read in place. The sums are requantized while they are
// still in the cache.

#include <algorithm>
#include <cstring>

#include "cpu/integer/integer_kernel.h"
#include "cpu/integer/packed_levels.h"
#include "cpu/kernels.h"
#include "cpu/window_tiles.h"

namespace proa::core::cpu {
namespace {

/// The panels whose sums are held as floats at once.
constexpr int64_t kChunkPanels = 2;

template <class T>
using PerRow = std::array<T, Gemm::kBlockRows + PanelProduct::kSpareRows>;

/// The output pixels that are multiplied together, at the first channel of their group.
struct Block {
  int64_t rows = 0;
  PerRow<const float*> left;
  PerRow<uint8_t*> output;
  PerRow<const float*> residual;
  PerRow<float> steps;
};

/// One group's share of a region.
class GroupProduct {
 public:
  struct Shared {
    const IntegerLayer* op;
    const ByteRoutines* bytes;
    const ElementwiseRoutines* elementwise;
    const Images* images;
    float step;
    int32_t zero_point;
    float* sums;
    float* words;
  };

  GroupProduct(const Shared& shared, int64_t group, const PackedLevels& weights, Range panels)
      : s_(shared),
        weights_(&weights),
        panels_(panels),
        channels_(shared.images->input().channels / shared.op->groups),
        words_(weights.words_per_tap()),
        first_input_(group * channels_),
        first_output_(group * weights.panels().columns()) {
    block_.steps.fill(shared.step);
  }

  /// Where each output pixel is made from one input pixel, a block is filled from any rows.
  void ComputePointwise(const Region& region) {
    const int64_t capacity = Gemm::BlockRows(words_);
    ForRows(region, [&](int64_t item, int64_t row) {
      for (int64_t column = region.columns.begin; column < region.columns.end;) {
        const int64_t count = std::min(region.columns.end - column, capacity - block_.rows);
        float* to = s_.words + block_.rows * words_;
        CopyPixels(item, row, {column, column + count}, to);
        Queue(item, row, {column, column + count}, to, words_);
        column += count;
        if (block_.rows == capacity) Flush({words_});
      }
    });
    Flush({words_});
  }

  void ComputeTile(const Window& window, const Region& tile) {
    const auto& [y, x, padding] = window;
    const Image& input = s_.images->input();
    const int64_t item = tile.batch.begin;
    const Range rows = y.Sources(tile.rows);
    const Range columns = x.Sources(tile.columns);
    const int64_t left = std::clamp<int64_t>(0, columns.begin, columns.end);
    const int64_t right = std::clamp(input.width, left, columns.end);
    const int64_t row_words = columns.size() * words_;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      float* to = s_.words + (row - rows.begin) * row_words;
      if (row < 0 || row >= input.height) {
        Pad(to, columns.size());
      } else if (y.size > 1 || (row - rows.begin) % y.stride == 0) {
        Pad(to, left - columns.begin);
        CopyPixels(item, row, {left, right}, to + (left - columns.begin) * words_);
        Pad(to + (right - columns.begin) * words_, columns.end - right);
      }
    }
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      Queue(item, row, tile.columns, s_.words + (y.Source(row, 0) - rows.begin) * row_words,
            x.stride * words_);
    }
    RowLayout layout = {words_, x.size, x.dilation * words_, y.size, y.dilation * row_words};
    if (x.dilation == 1) layout.length *= std::exchange(layout.runs, 1);
    Flush(layout);
  }

 private:
  bool HasPairs() const { return weights_->terms() == Terms::kPairs; }

  /// Pairs have the zero point taken off already.
  void Pad(float* to, int64_t pixels) const {
    std::memset(to, HasPairs() ? 0 : ToLeftByte(s_.zero_point), pixels * words_ * sizeof(float));
  }

  /// What lies past a pixel's channels in its last word meets weights of 0.
  void CopyPixels(int64_t item, int64_t row, Range columns, float* to) const {
    const Image& input = s_.images->input();
    const uint8_t* from = input.Bytes(item, row, columns.begin) + first_input_;
    const bool is_one_run =
        words_ * TermsPerWord(weights_->terms()) == channels_ && channels_ == input.pixel_stride;
    const int64_t length = is_one_run ? columns.size() * channels_ : channels_;
    for (int64_t runs = is_one_run ? 1 : columns.size(); runs > 0;
         --runs, from += input.pixel_stride, to += words_) {
      if (HasPairs()) {
        s_.bytes->center(from, s_.zero_point, reinterpret_cast<int16_t*>(to), length);
      } else {
        std::transform(from, from + length, reinterpret_cast<LeftByte*>(to),
                       [](uint8_t level) { return ToLeftByte(level); });
      }
    }
  }

  void Queue(int64_t item, int64_t row, Range columns, const float* left, int64_t left_stride) {
    const Image& output = s_.images->output;
    const Image& residual = s_.images->residual();
    uint8_t* to = output.Bytes(item, row, columns.begin) + first_output_ * output.element_bytes;
    const int64_t stride = output.pixel_stride * output.element_bytes;
    const int64_t first = std::exchange(block_.rows, block_.rows + columns.size());
    for (int64_t i = 0; i < columns.size(); ++i) {
      block_.left[first + i] = left + i * left_stride;
      block_.output[first + i] = to + i * stride;
    }
    for (int64_t i = 0; residual.data != nullptr && i < columns.size(); ++i)
      block_.residual[first + i] = residual.Pixel(item, row, columns.begin + i) + first_output_;
  }

  void Flush(const RowLayout& layout) {
    const int64_t rows = std::exchange(block_.rows, 0);
    if (rows == 0) return;
    const IntegerLayer& op = *s_.op;
    const bool adds_residual = HasResidual() && IsCheap(op.epilogue.activation);
    RepeatLast(block_.left, rows);
    if (adds_residual) RepeatLast(block_.residual, rows);
    PerRow<float*> sums;
    for (int64_t first = panels_.begin; first < panels_.end; first += kChunkPanels) {
      const Range chunk = {first, std::min(first + kChunkPanels, panels_.end)};
      const Range columns = weights_->panels().ColumnsOf(chunk);
      for (int64_t i = 0; i < rows; ++i) {
        sums[i] = op.requantizes ? s_.sums + i * columns.size() - columns.begin
                                 : reinterpret_cast<float*>(block_.output[i]);
      }
      RepeatLast(sums, rows);
      weights_->panels().Multiply({.left = block_.left.data(),
                                   .out = sums.data(),
                                   .residual = adds_residual ? block_.residual.data() : nullptr,
                                   .rows = rows,
                                   .layout = layout,
                                   .epilogue = &op.epilogue,
                                   .steps = block_.steps.data(),
                                   .zero_point = ToLeftByte(s_.zero_point)},
                                  chunk);
      Finish(sums, rows, columns);
    }
  }

  void Finish(const PerRow<float*>& sums, int64_t rows, Range columns) const {
    const IntegerLayer& op = *s_.op;
    const bool is_cheap = IsCheap(op.epilogue.activation);
    if (is_cheap && !op.requantizes) return;
    const int64_t width = columns.size();
    const int64_t bytes = width * s_.images->output.element_bytes;
    const auto adjoins = [&](int64_t row) {
      return block_.output[row] == block_.output[row - 1] + bytes &&
             (!HasResidual() || block_.residual[row] == block_.residual[row - 1] + width);
    };
    ForAdjacentRows(rows, adjoins, [&](Range run) {
      const int64_t first = run.begin;
      float* own = sums[first] + columns.begin;
      const int64_t count = run.size() * width;
      if (!is_cheap) {
        FinishSums(*s_.elementwise, op.epilogue, own,
                   HasResidual() ? block_.residual[first] + columns.begin : nullptr, count);
      }
      if (op.requantizes)
        s_.bytes->quantize(op.output, own, block_.output[first] + columns.begin, count);
    });
  }

  bool HasResidual() const { return s_.images->residual().data != nullptr; }

  Shared s_;
  const PackedLevels* weights_;
  Range panels_;
  /// Of one input pixel, in this group.
  int64_t channels_;
  int64_t words_;
  int64_t first_input_;
  int64_t first_output_;
  Block block_;
};

class IntegerLayerKernel final : public IntegerKernel {
 public:
  IntegerLayerKernel(const Node& node, Isa isa)
      : IntegerKernel(node, isa),
        sum_floats_(Gemm::kBlockRows * kChunkPanels * GemmFor(isa).panel_vectors *
                    GemmFor(isa).lanes) {
    const View weights = WeightsOf(node);
    for (int64_t group = 0; group < op().groups; ++group) {
      groups_.emplace_back(isa, weights, Range{0, weights.columns()}.Part(group, op().groups),
                           StepsOf(node), BiasOf(node));
    }
  }

  bool CanUnpack(size_t operand) const override { return operand == kLayerWeights; }
  void Unpack(size_t, const View& to) const override {
    for (const PackedLevels& group : groups_) group.Unpack(to);
  }

  Traits TraitsFor(const Images& images) const override {
    const Panels& panels = groups_[0].panels();
    const int64_t words = groups_[0].words_per_tap();
    const int64_t pixels =
        IsPointwise() ? Gemm::BlockRows(words) : MostPixelsUnderTile(op().window, images.output);
    return {.cycles_per_pixel = op().groups * (panels.CyclesPerRow() + 4 + words / 8),
            .channel_blocks = op().groups > 1 ? op().groups : panels.count(),
            .scratch_floats = sum_floats_ + CheckedMul(pixels, words),
            .weight_bytes = op().groups * panels.floats() * int64_t{sizeof(float)}};
  }

  void Compute(const Images& images, const Region& region, float* scratch) const override {
    const Window window = op().window.Resolved(images.input().height, images.input().width);
    const GroupProduct::Shared shared = {&op(),
                                         &bytes(),
                                         &elementwise(),
                                         &images,
                                         InputStep(images),
                                         InputZeroPoint(images),
                                         scratch,
                                         scratch + sum_floats_};
    const bool is_grouped = op().groups > 1;
    const Range groups = is_grouped ? region.blocks : Range{0, 1};
    for (int64_t group = groups.begin; group < groups.end; ++group) {
      const PackedLevels& weights = groups_[group];
      GroupProduct product(shared, group, weights,
                           is_grouped ? Range{0, weights.panels().count()} : region.blocks);
      if (IsPointwise()) {
        product.ComputePointwise(region);
      } else {
        ForWindowTiles(region, [&](const Region& tile) { product.ComputeTile(window, tile); });
      }
    }
  }

 private:
  bool IsPointwise() const {
    return op().window.y == WindowAxis() && op().window.x == WindowAxis();
  }

  int64_t sum_floats_;
  std::vector<PackedLevels> groups_;
};

}  // namespace

std::unique_ptr<Kernel> MakeIntegerLayer(const Node& node, Isa isa) {
  return IntegerKernel::Covers(node) ? std::make_unique<IntegerLayerKernel>(node, isa) : nullptr;
}

}  // namespace proa::core::cpu
