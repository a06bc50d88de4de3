#pragma once

#include <vector>

#include "cpu/image_kernel.h"
#include "cpu/simd/winograd.h"

namespace proa::core::cpu {

/// Dense convolution with as little as a quarter of the multiplications. A window larger than 3x3
/// is a sum of 3x3 pieces, which are added up before the output's transform. Tiles are anchored at
/// the image's corner, so a pixel's rounding does not depend on the region that it is computed in.
class WinogradKernel : public LayerKernel {
 public:
  /// Whether the node is a convolution that gains from this.
  static bool Covers(const Node& node);
  /// Whether its weights are better transformed anew in each run than fetched ready.
  static bool IsWide(const Node& node, Precision precision);
  /// Whether it covers the node, and is faster even than a plain product in int16.
  static bool BeatsInt16(const Node& node, Isa isa);

  Region InputRegion(const Images& images, const Region& output) const final {
    return WindowRegion(op_.window, images.input(), output);
  }

 protected:
  /// Three taps of one axis. The last piece overlaps the one before, so as to read nothing outside
  /// the window, and leaves the taps that they share unused.
  struct PieceAxis {
    int64_t start;
    int64_t unused;
  };
  struct Piece {
    PieceAxis y;
    PieceAxis x;
  };

  /// Some of a region's tiles, counted along its rows.
  struct Block {
    const Images* images;
    Region region;
    Range tiles;
  };

  /// Room for a block's tiles at each point.
  struct Points {
    Points(int64_t tiles, int64_t channels);

    int64_t floats() const { return kWinogradPoints * point_stride; }

    int64_t tile_stride;
    int64_t point_stride;
  };

  WinogradKernel(const Node& node, Isa isa);

  Isa isa() const { return isa_; }
  const std::vector<Piece>& pieces() const { return pieces_; }
  static int64_t TilesOf(const Region& region);
  /// For a tile that takes `product_cycles` at each point of each piece, and so many channels in
  /// all through its transforms.
  Traits TraitsWith(int64_t product_cycles, int64_t transformed_channels) const;

  /// `first` lies in the window's first tap, and its taps lie `tap_stride` apart.
  void TransformWeights(const Piece& piece, const float* first, int64_t tap_stride, int64_t count,
                        float* points, int64_t point_stride) const;
  void TransformInput(const Block& block, const Piece& piece, Range channels, const Points& layout,
                      float* points) const;
  void TransformOutput(const Block& block, Range channels, const Points& layout,
                       float* points) const;
  /// Does what TransformOutput has left of the epilogue.
  void Finish(const Images& images, const Region& region, Range channels) const;

 private:
  Conv op_;
  Isa isa_;
  const WinogradRoutines* routines_;
  std::vector<Piece> pieces_;
  std::vector<float> bias_;
};

}  // namespace proa::core::cpu
