#pragma once

#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "graph/dim.h"
#include "tensor/view.h"

namespace proa::core {

struct Node;

struct TensorType {
  DType dtype = DType::kFloat32;
  Dims shape;
};

std::string ToString(const TensorType& type);

/// A handle to a tensor of a graph. An empty one stands for an optional operand left out.
class Value {
 public:
  struct Data {
    TensorType type;
    /// Null for constants and for the graph's inputs.
    Node* producer = nullptr;
    std::optional<Tensor> constant = {};
    /// One entry per operand that reads the value.
    std::vector<Node*> users = {};
    bool is_output = false;
    /// For a constant that only a kernel still holds, in a layout of its own.
    std::function<Tensor()> restore = {};
  };

  Value() = default;
  explicit Value(Data* data) : data_(data) {}

  explicit operator bool() const { return data_ != nullptr; }
  bool operator==(const Value&) const = default;

  const TensorType& type() const { return data_->type; }
  DType dtype() const { return type().dtype; }
  const Dims& shape() const { return type().shape; }
  int64_t rank() const { return std::ssize(shape()); }
  /// Negative axes count from the end. Throws ModelError for an axis that is not there.
  const Dim& dim(int64_t axis) const;

  /// Null unless the elements are known at load.
  const Tensor* constant() const { return data_->constant ? &*data_->constant : nullptr; }
  /// The same, even after a kernel has taken them over.
  std::optional<Tensor> Elements() const {
    return data_->restore ? data_->restore() : data_->constant;
  }
  /// The element of a constant that has just one.
  std::optional<double> scalar() const;

  Node* producer() const { return data_->producer; }
  const std::vector<Node*>& users() const { return data_->users; }
  bool is_output() const { return data_->is_output; }
  /// Whether one node reads it, from the same region: only then may the two be fused, since that
  /// must not draw work into a loop.
  bool HasSoleUse() const;

  struct Hash {
    size_t operator()(Value value) const { return std::hash<Data*>()(value.data_); }
  };

 private:
  friend class Graph;

  Data* data_ = nullptr;
};

using Values = std::vector<Value>;

/// Maps an axis in [-rank, rank) to [0, rank). Throws ModelError for any other.
int64_t NormalizeAxis(int64_t axis, int64_t rank);

}  // namespace proa::core

template <>
struct fmt::formatter<proa::core::TensorType> : proa::core::ToStringFormatter {};
