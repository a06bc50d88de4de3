#pragma once

#include "graph/op.h"

namespace proa::core {

/// Reduces some axes to size 1. Of booleans, the maximum is "any" and the minimum is "all".
struct Reduce {
  static constexpr std::string_view kName = "Reduce";

  enum class Fn : uint8_t { kSum, kMean, kMax, kMin, kProduct };

  Fn fn = Fn::kSum;
  /// Ascending, and in [0, rank).
  std::vector<int64_t> axes;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  void Visit(Fields& field);
};

/// Each element becomes the reduction of those up to it along an axis.
struct Cumulate {
  static constexpr std::string_view kName = "Cumulate";

  Reduce::Fn fn = Reduce::Fn::kSum;
  /// In [0, rank).
  int64_t axis = 0;
  /// Whether an element itself is left out.
  bool exclusive = false;
  /// Whether to start at the end.
  bool reverse = false;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// Over the last axis.
struct Softmax {
  static constexpr std::string_view kName = "Softmax";

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
};

/// (x, scale, bias): normalizes the last axis to mean 0 and variance 1, and then applies the two
/// vectors.
struct LayerNorm {
  static constexpr std::string_view kName = "LayerNorm";

  float epsilon = 1e-5F;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
