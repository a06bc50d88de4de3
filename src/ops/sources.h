#pragma once

#include "graph/op.h"

// Operators that have no operands.

namespace proa::core {

/// The int64 vector 0, 1, ..., count - 1.
struct Iota {
  static constexpr std::string_view kName = "Iota";

  Dim count;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// Pseudo-random float32 numbers. Each follows from the seed and its position alone, so every run
/// gives the same ones.
struct Random {
  static constexpr std::string_view kName = "Random";

  enum class Distribution : uint8_t {
    kUniform,  ///< In [0, 1).
    kNormal,   ///< With mean 0 and variance 1.
  };

  Distribution distribution = Distribution::kUniform;
  Dims shape;
  int64_t seed = 0;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
