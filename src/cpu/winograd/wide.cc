// Winograd for many channels. It keeps the plain weights, and transforms a few at a time into the
// cache, just before they are multiplied.

#include <algorithm>

#include "base/watch.h"
#include "cpu/kernels.h"
#include "cpu/packed_matrix.h"
#include "cpu/winograd/winograd_kernel.h"

namespace proa::core::cpu {
namespace {

// A step takes so many tiles, input channels and output channels. The points of its weights, its
// terms and its sums share the L2 cache.
constexpr int64_t kBlockTiles = 48;
constexpr int64_t kBlockInputs = 32;
constexpr int64_t kBlockOutputs = 64;

class WideWinograd final : public WinogradKernel {
 public:
  WideWinograd(const Node& node, Isa isa)
      : WinogradKernel(node, isa),
        gemm_(&GemmFor(isa)),
        inputs_(WeightsOf(node).shape[2]),
        weights_(isa, WeightsOf(node).rows(), WeightsOf(node).columns()),
        panel_width_(gemm_->panel_vectors * gemm_->lanes),
        block_panels_(CeilDiv(kBlockOutputs, panel_width_)),
        blocks_(CeilDiv(weights_.panels(), block_panels_)),
        panels_(1 + kBlockInputs, panel_width_),
        terms_(kBlockTiles, kBlockInputs),
        sums_(kBlockTiles, block_panels_ * panel_width_) {
    weights_.Pack({WeightsOf(node).as(), weights_.columns()});
  }

  bool CanUnpack(size_t operand) const override { return operand == kLayerWeights; }
  void Unpack(size_t, const View& to) const override { weights_.Unpack(to.as(), to.columns()); }

  Traits TraitsFor(const Images&) const override {
    const int64_t count = std::ssize(pieces());
    Traits traits = TraitsWith(inputs_ * weights_.columns() / gemm_->lanes / 2,
                               count * blocks_ * inputs_ + weights_.columns());
    traits.channel_blocks = blocks_;
    traits.scratch_floats = panels_.floats() + terms_.floats() + sums_.floats();
    // It writes and reads four times as many as it has.
    traits.weight_bytes = 9 * weights_.bytes();
    traits.fewest_pixels = 16 * kWinogradOutputs * kWinogradOutputs;
    return traits;
  }

  void Compute(const Images& images, const Region& region, float* scratch) const override {
    // Each point's panel has a bias of zeros before its weights.
    for (int64_t point = 0; point < kWinogradPoints; ++point)
      std::fill_n(scratch + point * panels_.point_stride, panel_width_, 0.0F);
    const Range tiles = {0, TilesOf(region)};
    const int64_t parts = CeilDiv(tiles.size(), kBlockTiles);
    for (int64_t block = region.blocks.begin; block < region.blocks.end; ++block) {
      const Range panels = Range{0, weights_.panels()}.Part(block, blocks_);
      for (int64_t part = 0; part < parts; ++part)
        ComputeBlock({&images, region, tiles.Part(part, parts)}, panels, scratch);
      Finish(images, region, weights_.ColumnsOf(panels));
    }
  }

 private:
  void ComputeBlock(const Block& block, Range panels, float* scratch) const {
    ThrowIfCancelled();
    float* const terms = scratch + panels_.floats();
    float* const sums = terms + terms_.floats();
    const Range outputs = weights_.ColumnsOf(panels);
    const int64_t tiles = block.tiles.size();
    std::array<const float*, kBlockTiles + PanelProduct::kSpareRows> left;
    std::array<float*, kBlockTiles + PanelProduct::kSpareRows> out;
    for (int64_t i = 0; i < tiles; ++i) {
      left[i] = terms + i * terms_.tile_stride;
      out[i] = sums + i * sums_.tile_stride;
    }
    RepeatLast(left, tiles);
    RepeatLast(out, tiles);
    const Epilogue none;
    PanelProduct product = {
        .left = left.data(), .out = out.data(), .rows = tiles, .epilogue = &none};
    for (const Piece& piece : pieces()) {
      for (int64_t first = 0; first < inputs_; first += kBlockInputs) {
        const Range inputs = {first, std::min(first + kBlockInputs, inputs_)};
        TransformInput(block, piece, inputs, terms_, terms);
        for (int64_t panel = panels.begin; panel < panels.end; ++panel)
          Multiply(product, piece, inputs, weights_.ColumnsOf({panel, panel + 1}), outputs,
                   scratch);
        product.resumes = true;
      }
    }
    TransformOutput(block, outputs, sums_, sums);
  }

  /// Computes the `columns` of one panel at every point, for sums that hold `outputs`.
  void Multiply(PanelProduct product, const Piece& piece, Range inputs, Range columns,
                Range outputs, float* scratch) const {
    const int64_t width = RoundUp(columns.size(), gemm_->lanes);
    float* const points = scratch + panel_width_;
    TransformWeights(piece, weights_.unrounded().PanelOf(columns) + (1 + inputs.begin) * width,
                     inputs_ * width, inputs.size() * width, points, panels_.point_stride);
    for (int64_t point = 0; point < kWinogradPoints; ++point) {
      const int64_t first = point * sums_.point_stride + columns.begin - outputs.begin;
      product.layout = {.length = inputs.size(), .offset = point * terms_.point_stride};
      product.panel = points + point * panels_.point_stride - width;
      product.columns = {first, first + columns.size()};
      gemm_->floats.multiply(product);
    }
  }

  const GemmRoutines* gemm_;
  int64_t inputs_;
  PackedMatrix weights_;
  int64_t panel_width_;
  int64_t block_panels_;
  int64_t blocks_;
  // The scratch holds these three, in this order.
  Points panels_;
  Points terms_;
  Points sums_;
};

}  // namespace

std::unique_ptr<Kernel> MakeWideWinograd(const Node& node, Isa isa) {
  return WinogradKernel::Covers(node) ? std::make_unique<WideWinograd>(node, isa) : nullptr;
}

}  // namespace proa::core::cpu
