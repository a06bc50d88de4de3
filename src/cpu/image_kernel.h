#pragma once

#include <array>

#include "cpu/image.h"
#include "ops/layers.h"
#include "runtime/kernel.h"

namespace proa::cpu {

/// The operands of an ImageKernel. Those that are missing or packed have no data.
struct Images {
  std::array<Image, kLayerOperands> inputs;
  Image output;

  const Image& input() const { return inputs[kLayerInput]; }
  const Image& residual() const { return inputs[kLayerResidual]; }
};

/// A kernel that computes any region of its output from a region of its input.
///
/// A pixel's bits do not depend on the region that it is computed in, so whoever calls Compute is
/// free to choose regions: for threads, as Run does, or for the cache.
class ImageKernel : public Kernel {
 public:
  /// How the work may be divided, and what it costs.
  struct Traits {
    /// Roughly, on one core, for all channels.
    int64_t cycles_per_pixel;
    /// The parts that the output's channels can be computed in.
    int64_t channel_blocks = 1;
    /// A region's columns must start and end on multiples of this, or at the image's end.
    int64_t column_multiple = 1;
    int64_t scratch_floats = 0;
  };

  void Run(const Call& call) const final;

  virtual Traits TraitsFor(const Images& images) const = 0;
  /// The pixels of the first input that Compute reads for a region.
  virtual Region InputRegion(const Images& images, const Region& output) const = 0;
  virtual void Compute(const Images& images, const Region& region, float* scratch) const = 0;
};

/// The positions of an input of that size which some outputs' windows cover.
Range SourcesWithin(const WindowAxis& axis, Range outputs, int64_t input_size);

/// The same for both axes of a window.
Region WindowRegion(const Window& window, const Image& input, const Region& output);

/// An ImageKernel that packs a layer's weights and bias.
class LayerKernel : public ImageKernel {
 public:
  /// Whether the node's weights and bias are constant, and not empty.
  static bool CanPack(const Node& node);

  bool HasPacked(size_t operand) const final { return operand == kLayerWeights || operand == kLayerBias; }

 protected:
  static View WeightsOf(const Node& node) { return ConstantOperand(node, kLayerWeights); }
  /// Null if there is none.
  static const float* BiasOf(const Node& node) { return ConstantOperand(node, kLayerBias).as(); }
};

}  // namespace proa::cpu
