#pragma once

#include <array>
#include <numeric>

#include "cpu/image.h"
#include "cpu/simd/elementwise.h"
#include "ops/layers.h"
#include "runtime/kernel.h"

namespace proa::core::cpu {

/// The operands of an ImageKernel. Those that are missing or packed have no data.
struct Images {
  static constexpr size_t kMaxInputs = Chain::kMaxInputs;

  static Images Of(const Call& call);

  std::array<Image, kMaxInputs> inputs;
  Image output;

  const Image& input() const { return inputs[kLayerInput]; }
  const Image& residual() const { return inputs[kLayerResidual]; }
};

/// A kernel that computes any region of its output from a region of its input.
///
/// A pixel's bits do not depend on the region that it is computed in, so whoever calls Compute is
/// free to choose regions: for threads, as Run does, or for the cache, as a pipeline does.
class ImageKernel : public Kernel {
 public:
  /// How the work may be divided, and what it costs.
  struct Traits {
    /// Roughly, on one core, for all channels.
    int64_t cycles_per_pixel;
    /// The parts that the output's channels can be computed in.
    int64_t channel_blocks = 1;
    /// A region must start and end on multiples of these, or at the image's end.
    int64_t row_multiple = 1;
    int64_t column_multiple = 1;
    int64_t scratch_floats = 0;
    /// What it reads besides its operands, whatever the region.
    int64_t weight_bytes = 0;
    /// If not 0, channel blocks share no work, and a region of fewer pixels costs much more for
    /// each.
    int64_t fewest_pixels = 0;
  };

  void Run(const Call& call) const final;
  /// Computes the whole output, on all threads.
  void RunWhole(const Images& images, const Traits& traits, Workers& workers) const;

  /// It looks only at the images' sizes.
  virtual Traits TraitsFor(const Images& images) const = 0;
  /// Whether Compute reads just a region of the operand: InputRegion of the first, and the output's
  /// own region of any other.
  virtual bool ReadsByRegion(size_t operand) const { return operand == 0; }
  virtual Region InputRegion(const Images&, const Region& output) const { return output; }
  virtual void Compute(const Images& images, const Region& region, float* scratch) const = 0;
};

// Regions are best cut on multiples of these. Register tiles are up to 2 rows by 8 columns.
inline int64_t RowUnit(const ImageKernel::Traits& traits) {
  return std::lcm(traits.row_multiple, 2);
}
inline int64_t ColumnUnit(const ImageKernel::Traits& traits) {
  return std::lcm(traits.column_multiple, 8);
}

/// The positions of an input of that size which some outputs' windows cover.
Range SourcesWithin(const WindowAxis& axis, Range outputs, int64_t input_size);

/// The same for both axes of a window.
Region WindowRegion(const Window& window, const Image& input, const Region& output);

/// An ImageKernel that packs a layer's weights and bias.
class LayerKernel : public ImageKernel {
 public:
  /// Whether the node's weights and bias are constant, and not empty.
  static bool CanPack(const Node& node);

  bool HasPacked(size_t operand) const final {
    return operand == kLayerWeights || operand == kLayerBias;
  }
  bool ReadsByRegion(size_t operand) const final {
    return operand == kLayerInput || operand == kLayerResidual;
  }

 protected:
  /// Whether a kernel that applies only cheap activations has done all of the epilogue.
  static bool FinishesInRegisters(const Epilogue& epilogue, const Images& images);
  /// Otherwise it stores the plain sums, and calls this.
  static void FinishRegion(const ElementwiseRoutines& routines, const Epilogue& epilogue,
                           const Images& images, const Region& region, Range channels);

  static View WeightsOf(const Node& node) { return ConstantOperand(node, kLayerWeights); }
  /// Null if there is none.
  static const float* BiasOf(const Node& node) { return ConstantOperand(node, kLayerBias).as(); }
};

}  // namespace proa::core::cpu
