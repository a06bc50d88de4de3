// The outputs that lie a stride apart all take the same taps, so each such phase of a transposed
// convolution is an ordinary one, written to every stride-th pixel. Nothing multiplies by a zero.

#include <algorithm>
#include <numeric>

#include "cpu/kernels.h"
#include "cpu/window_product.h"

namespace proa::core::cpu {
namespace {

/// The outputs `offset + i * stride` of one axis.
struct Phase {
  int64_t offset;
  int64_t stride;
  /// The convolution that gives output i, and the taps of the whole that it takes, in its order.
  WindowAxis window;
  std::vector<int64_t> taps;

  /// The i of the outputs that lie in a range.
  Range Among(Range outputs) const {
    return {CeilDiv(outputs.begin - offset, stride), CeilDiv(outputs.end - offset, stride)};
  }
};

Phase PhaseOf(const WindowAxis& axis, int64_t offset) {
  Phase phase = {
      offset, axis.stride, {.dilation = axis.dilation / std::gcd(axis.stride, axis.dilation)}};
  // The last tap reads the earliest input.
  for (int64_t tap = axis.size; tap-- > 0;) {
    const int64_t distance = offset - axis.Source(0, tap);
    if (distance % axis.stride != 0) continue;
    if (phase.taps.empty()) phase.window.pad_before = -distance / axis.stride;
    phase.taps.push_back(tap);
  }
  phase.window.size = std::ssize(phase.taps);
  return phase;
}

/// The pixels of one phase, where `merged` adjacent ones count as a single wider pixel.
Image PhaseImage(Image image, const Phase& y, const Phase& x, int64_t merged) {
  if (image.data == nullptr) return image;
  image.data = image.Pixel(0, y.offset, x.offset);
  image.height = y.Among({0, image.height}).size();
  image.width = x.Among({0, image.width}).size();
  image.channels *= merged;
  image.row_stride *= y.stride;
  image.pixel_stride *= x.stride;
  return image;
}

class ConvTransposeKernel final : public LayerKernel {
 public:
  ConvTransposeKernel(const Node& node, const ConvTranspose& op, Isa isa, Precision precision)
      : window_(op.window) {
    // Where each input pixel makes a run of output pixels by itself, the run is one row of the
    // product. That fills the vectors even if there is a single channel.
    const WindowAxis runs = {.size = window_.x.size, .stride = window_.x.size};
    if (op.groups == 1 && window_.x == runs && op.output_padding[1] == 0) merged_ = runs.size;
    for (int64_t row = 0; row < window_.y.stride; ++row) {
      for (int64_t column = 0; column < window_.x.stride; column += merged_) {
        AddPart(node, op, isa, precision, PhaseOf(window_.y, row), PhaseOf(window_.x, column));
      }
    }
  }

  Traits TraitsFor(const Images& images) const override {
    Traits traits = {.cycles_per_pixel = 0, .column_multiple = merged_};
    for (const Part& part : parts_) {
      traits.cycles_per_pixel += part.product.CyclesPerPixel();
      traits.weight_bytes += part.product.WeightBytes();
      traits.scratch_floats =
          std::max(traits.scratch_floats,
                   part.product.ScratchFloats({part.y.window, part.x.window}, images));
    }
    traits.cycles_per_pixel /= window_.y.stride * window_.x.stride;
    return traits;
  }

  Region InputRegion(const Images& images, const Region& output) const override {
    const auto sources = [](const WindowAxis& axis, Range outputs, int64_t size) -> Range {
      const int64_t first = CeilDiv(outputs.begin - axis.Source(0, axis.size - 1), axis.stride);
      const int64_t last = FloorDiv(outputs.end - 1 - axis.Source(0, 0), axis.stride);
      return {std::clamp<int64_t>(first, 0, size), std::clamp<int64_t>(last + 1, 0, size)};
    };
    return {output.batch, sources(window_.y, output.rows, images.input().height),
            sources(window_.x, output.columns, images.input().width)};
  }

  void Compute(const Images& images, const Region& region, float* scratch) const override {
    // A few rows at a time, so that all phases find their input in the cache.
    const int64_t step = 4 * window_.y.stride;
    for (int64_t row = region.rows.begin; row < region.rows.end; row += step) {
      for (const auto& [y, x, product] : parts_) {
        const Region own = {region.batch,
                            y.Among({row, std::min(row + step, region.rows.end)}),
                            x.Among(region.columns),
                            {0, product.channel_blocks()}};
        if (own.rows.size() == 0 || own.columns.size() == 0) continue;
        Images strided = images;
        strided.output = PhaseImage(images.output, y, x, merged_);
        strided.inputs[kLayerResidual] = PhaseImage(images.residual(), y, x, merged_);
        product.Compute({y.window, x.window}, strided, own, scratch);
      }
    }
  }

 private:
  struct Part {
    Phase y;
    Phase x;
    WindowProduct product;
  };

  void AddPart(const Node& node, const ConvTranspose& op, Isa isa, Precision precision, Phase y,
               Phase x) {
    const View all = WeightsOf(node);
    const int64_t channels = all.columns();
    std::vector<float> weights;
    for (const int64_t i : y.taps) {
      for (const int64_t j : x.taps) {
        for (int64_t k = 0; k < all.shape[2]; ++k) {
          for (int64_t pixel = 0; pixel < merged_; ++pixel) {
            const float* row = &all.at(i, j + pixel, k, 0);
            weights.insert(weights.end(), row, row + channels);
          }
        }
      }
    }
    std::vector<float> bias(merged_ * channels);
    for (int64_t i = 0; BiasOf(node) != nullptr && i < std::ssize(bias); ++i) {
      bias[i] = BiasOf(node)[i % channels];
    }
    const int64_t taps = std::ssize(y.taps) * std::ssize(x.taps);
    parts_.push_back({std::move(y),
                      std::move(x),
                      {isa,
                       precision,
                       {weights.data(), taps, all.shape[2], std::ssize(bias)},
                       bias.data(),
                       op.groups,
                       op.epilogue}});
  }

  Window window_;
  int64_t merged_ = 1;
  std::vector<Part> parts_;
};

}  // namespace

std::unique_ptr<Kernel> MakeConvTranspose(const Node& node, Isa isa, Precision precision) {
  // Each phase has weights of its own, so their number must stay in proportion to the model.
  constexpr int64_t kMaxPhases = 4096;
  const ConvTranspose& op = *node.op.As<ConvTranspose>();
  if (!LayerKernel::CanPack(node) || op.window.y.stride * op.window.x.stride > kMaxPhases)
    return nullptr;
  const View weights = ConstantOperand(node, kLayerWeights);
  const int64_t phase_depth = CeilDiv(weights.rows(), op.window.y.stride * op.window.x.stride);
  if (!Suits(precision, isa, phase_depth, weights.columns() / op.groups)) return nullptr;
  return std::make_unique<ConvTransposeKernel>(node, op, isa, precision);
}

}  // namespace proa::core::cpu
