#pragma once

#include "graph/op.h"

namespace proa::core {

/// [..., M, K] times [..., K, N], where the leading axes broadcast. Any dtype will do.
struct MatMul {
  static constexpr std::string_view kName = "MatMul";

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  double Flops(const Call& call) const;
};

/// Of each float32 or float64 matrix in [..., N, N].
struct Determinant {
  static constexpr std::string_view kName = "Determinant";

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
};

/// softmax(scale * query . key + mask) . value, for each batch item and head.
///
/// The operands are query [B, S, H, D], key [B, T, H, D], value [B, T, H, E], and an optional mask
/// that broadcasts to [B, H, S, T]. The result is [B, S, H, E].
struct Attention {
  static constexpr std::string_view kName = "Attention";

  float scale = 1;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  double Flops(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
