#pragma once

#include <vector>

#include "cpu/gemm.h"
#include "cpu/image_kernel.h"

namespace proa::core::cpu {

/// A dense or grouped convolution as a product whose left rows are windows of the input, read in
/// place. Only a tile that reaches into the padding is copied first, and then each pixel just once.
class WindowProduct {
 public:
  /// In Conv's order: a row for each tap and each of a group's `inputs`, with `channels` columns.
  struct Weights {
    const float* data;
    int64_t taps;
    int64_t inputs;
    int64_t channels;
  };

  WindowProduct(Isa isa, Precision precision, const Weights& weights, const float* bias,
                int64_t groups, const Epilogue& epilogue);

  void Unpack(float* weights) const;

  /// These are its groups if it has several, or else its panels.
  int64_t channel_blocks() const;
  int64_t CyclesPerPixel() const { return std::ssize(groups_) * groups_[0].CyclesPerRow(); }
  int64_t WeightBytes() const { return std::ssize(groups_) * groups_[0].bytes(); }
  int64_t ScratchFloats(const Window& window, const Images& images) const;

  /// The window's padding is explicit, and here it may be negative.
  void Compute(const Window& window, const Images& images, const Region& region,
               float* scratch) const;

 private:
  void ComputeTile(const Window& window, const Images& images, const Region& tile,
                   float* scratch) const;

  Isa isa_;
  Epilogue epilogue_;
  std::vector<PackedMatrix> groups_;
  /// What the products need at the start of the scratch, before the copy of a tile.
  int64_t product_floats_ = 0;
};

}  // namespace proa::core::cpu
