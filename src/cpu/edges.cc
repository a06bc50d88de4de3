#include "ops/edges.h"

#include <cmath>

#include "cpu/gemm.h"
#include "cpu/image_kernel.h"
#include "cpu/kernels.h"
#include "cpu/simd/rows.h"

namespace proa::core::cpu {
namespace {

template <int64_t kChannels>
class DecodeKernel final : public ImageKernel {
 public:
  explicit DecodeKernel(const DecodePixels& op) {
    for (int64_t channel = 0; channel < kChannels; ++channel) {
      sources_[channel] = op.SourceOf(channel);
      for (int byte = 0; byte <= UINT8_MAX; ++byte)
        tables_[channel][byte] = op.Decoded(channel, byte);
    }
  }

  bool ReadsByRegion(size_t) const override { return false; }

  Traits TraitsFor(const Images&) const override { return {kChannels}; }

  void Compute(const Images& images, const Region& region, float*) const override {
    const Image& input = images.input();
    const auto sources = sources_;
    ForRows(region, [&](int64_t item, int64_t row) {
      const uint8_t* from = input.Bytes(item, row, region.columns.begin);
      float* to = images.output.Pixel(item, row, region.columns.begin);
      const int64_t stride = images.output.pixel_stride;
      for (int64_t i = region.columns.size(); i > 0; --i, from += kChannels, to += stride) {
#pragma GCC unroll 4
        for (int64_t channel = 0; channel < kChannels; ++channel)
          to[channel] = tables_[channel][from[sources[channel]]];
      }
    });
  }

 private:
  std::array<int64_t, kChannels> sources_;
  std::array<std::array<float, UINT8_MAX + 1>, kChannels> tables_;
};

/// Of a row, from those of its first part and of the part after that.
RowPeak Joined(const RowPeak& first, const RowPeak& second) {
  const bool second_wins = !std::isnan(first.largest) && !(first.largest >= second.largest);
  const RowPeak& loser = second_wins ? first : second;
  RowPeak winner = second_wins ? second : first;
  if (loser.total != 0) winner.total += loser.total * std::exp(loser.largest - winner.largest);
  return winner;
}

/// Computes the scores a block at a time, and keeps only each block's peaks.
class PeakKernel final : public Kernel {
 public:
  PeakKernel(const Node& node, Isa isa, Precision precision)
      : softmax_(node.op.As<Peak>()->softmax), isa_(isa) {
    if (const View weights = ConstantOperand(node, kLayerWeights)) {
      weights_.emplace(isa, weights.shape[0], weights.shape[1], precision)
          .Pack({weights.as(), weights.columns()}, ConstantOperand(node, kLayerBias).as());
    }
  }

  bool HasPacked(size_t operand) const override { return operand != kLayerInput; }
  bool CanUnpack(size_t operand) const override { return operand == kLayerWeights; }
  void Unpack(size_t, const View& to) const override { weights_->Unpack(to.as(), to.columns()); }

  void Run(const Call& call) const override {
    const View x = call.inputs[kLayerInput];
    const int64_t rows = x.rows();
    const auto peak_of = RowsFor(isa_).peak;
    const auto store = [&](int64_t row, const RowPeak& peak) {
      call.outputs[0].as<int64_t>()[row] = peak.position;
      call.outputs[1].as()[row] = !softmax_ ? peak.largest : peak.total > 0 ? 1 / peak.total : NAN;
    };
    if (!weights_) {
      return call.workers.ForRanges(rows, 2 * x.size() + 40 * rows, 0, [&](Range own, float*) {
        for (int64_t row = own.begin; row < own.end; ++row)
          store(row, peak_of(x.as() + row * x.columns(), x.columns(), softmax_));
      });
    }
    const int64_t parts = std::min(CeilDiv(weights_->columns(), kBlockColumns), weights_->panels());
    const int64_t bands = CeilDiv(rows, kBlockRows);
    const int64_t stride =
        CeilDiv(weights_->panels(), parts) * GemmFor(isa_).panel_vectors * GemmFor(isa_).lanes;
    auto* peaks = reinterpret_cast<RowPeak*>(
        call.workers.SharedScratch(CheckedMul(rows, parts * sizeof(RowPeak) / sizeof(float))));
    call.workers.For(parts * bands, kBlockRows * stride + Gemm::ScratchFloats(*weights_),
                     [&](int64_t task, float* scores) {
                       const int64_t part = task / bands;
                       const int64_t first = task % bands * kBlockRows;
                       const int64_t count = std::min(kBlockRows, rows - first);
                       const Range panels = Range{0, weights_->panels()}.Part(part, parts);
                       const Range columns = weights_->ColumnsOf(panels);
                       Gemm gemm(isa_, *weights_, scores + kBlockRows * stride, panels,
                                 {x.columns()});
                       gemm.Add(count, {x.as() + first * x.columns(), x.columns()},
                                {scores - columns.begin, stride});
                       gemm.Flush();
                       for (int64_t i = 0; i < count; ++i) {
                         RowPeak& peak = peaks[(first + i) * parts + part] =
                             peak_of(scores + i * stride, columns.size(), softmax_);
                         peak.position += columns.begin;
                       }
                     });
    call.workers.ForRanges(rows, 20 * rows * parts, 0, [&](Range own, float*) {
      for (int64_t row = own.begin; row < own.end; ++row) {
        const RowPeak* first = peaks + row * parts;
        store(row, std::accumulate(first + 1, first + parts, *first, Joined));
      }
    });
  }

 private:
  // A block's scores and its weights stay in the L2 cache.
  static constexpr int64_t kBlockRows = 48;
  static constexpr int64_t kBlockColumns = 384;

  bool softmax_;
  Isa isa_;
  std::optional<PackedMatrix> weights_;
};

}  // namespace

std::unique_ptr<Kernel> MakeDecodePixels(const Node& node, Isa) {
  const DecodePixels& op = *node.op.As<DecodePixels>();
  switch (op.channels()) {
    case 1: return std::make_unique<DecodeKernel<1>>(op);
    case 2: return std::make_unique<DecodeKernel<2>>(op);
    case 3: return std::make_unique<DecodeKernel<3>>(op);
    default: return std::make_unique<DecodeKernel<DecodePixels::kMaxChannels>>(op);
  }
}

std::unique_ptr<Kernel> MakePeak(const Node& node, Isa isa, Precision precision) {
  const View weights = ConstantOperand(node, kLayerWeights);
  const bool fits =
      node.Optional(kLayerWeights)
          ? LayerKernel::CanPack(node) && Suits(precision, isa, weights.rows(), weights.columns())
          : precision == Precision::kFp32;
  return fits ? std::make_unique<PeakKernel>(node, isa, precision) : nullptr;
}

}  // namespace proa::core::cpu
