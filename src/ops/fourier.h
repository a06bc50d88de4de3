#pragma once

#include "graph/op.h"

namespace proa::core {

/// The discrete Fourier transform of float32 or float64 [..., N, 2], whose last axis holds the real
/// and the imaginary part. It takes N steps for each unit in the sum of N's prime factors.
struct Fourier {
  static constexpr std::string_view kName = "Fourier";

  /// The inverse also divides by N.
  bool inverse = false;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
