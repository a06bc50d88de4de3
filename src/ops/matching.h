#pragma once

#include "graph/op.h"

// Text matching works on ragged images. Item i is [channels, h, w], where h and w are the lengths
// of sequence i in two sets of ends, and the items lie back to back in one float32 vector.

namespace proa::core {

/// (x [Lx, C, D], y [Ly, D], x's ends, y's ends): for each pair of sequences, the image of the dot
/// products of their rows.
struct RaggedMatch {
  static constexpr std::string_view kName = "RaggedMatch";

  /// The elements of all the images.
  Dim size;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// (images, weights [out, in, rows, columns], the heights' ends, the widths' ends): a convolution
/// whose window is centred on every stride-th pixel, with zeros outside the image.
struct RaggedConv {
  static constexpr std::string_view kName = "RaggedConv";

  std::array<int64_t, 2> strides = {1, 1};
  /// The elements of all the resulting images.
  Dim size;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// (images, the heights' ends, the widths' ends): for each image row, channel and count k, the sum
/// of that row's k largest values over k.
///
/// The results are those [rows, channels, counts], and the int32 columns of the largest values
/// [rows, channels, largest count], padded with -1.
struct RaggedTopMeans {
  static constexpr std::string_view kName = "RaggedTopMeans";

  int64_t channels = 1;
  /// Ascending.
  std::vector<int64_t> counts;
  /// The sum of the heights.
  Dim rows;

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
