#pragma once

#include "graph/op.h"

// The two bridges between symbolic sizes and tensors.

namespace proa::core {

/// The most elements that a tensor of symbolic sizes may have.
inline constexpr int64_t kMaxSymbolicElements = 64;

/// An int32, int64 or boolean tensor whose elements are symbolic. The builder computes on them at
/// load, so a node of this kind runs only if its elements are used as data.
struct Sizes {
  static constexpr std::string_view kName = "Sizes";

  Dims elements;
  Shape shape;
  DType dtype = DType::kInt64;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  Dims Parameters() const { return elements; }
  void Visit(Fields& field);
};

/// Binds a symbol to each element of an int64 tensor, and has no output. This is how a size comes
/// to depend on data. The plan ends a segment here.
struct BindSizes {
  static constexpr std::string_view kName = "BindSizes";

  Dims symbols;

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call&) const {}  // Binding is the runtime's own work.

  void Visit(Fields& field);
};

}  // namespace proa::core
