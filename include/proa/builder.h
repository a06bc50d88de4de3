#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "proa/attributes.h"
#include "proa/engine.h"

namespace proa {

/// A tensor of a network that is being built. An empty one stands for an operand left out.
class PROA_API Value {
 public:
  struct Impl;

  Value() = default;
  explicit Value(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  explicit operator bool() const { return impl_ != nullptr; }
  /// These throw ModelError if it is empty.
  const TensorInfo& info() const;
  const Impl& impl() const;
  DType dtype() const { return info().dtype; }
  const std::vector<Size>& shape() const { return info().shape; }

 private:
  std::shared_ptr<const Impl> impl_;
};

struct MatMulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
};

/// Pairs are for rows and then columns. Padding goes on both sides.
struct ConvOptions {
  std::array<int64_t, 2> strides = {1, 1};
  std::array<int64_t, 2> padding = {0, 0};
  std::array<int64_t, 2> dilations = {1, 1};
  int64_t groups = 1;
};

struct PoolOptions {
  /// "max", or "average", which leaves out the padding.
  std::string kind = "max";
  std::array<int64_t, 2> window = {2, 2};
  std::array<int64_t, 2> strides = window;
  std::array<int64_t, 2> padding = {0, 0};
};

/// Makes an Engine from code.
///
/// Each call checks its operands' types and shapes. If they cannot fit, it throws ModelError and
/// leaves the network as it was. Axes may be negative, and then count from the end. A Size that is
/// text is a name that an input has declared, or a formula of those, such as "2*width+1".
///
/// A result keeps the LoD of its first ragged operand, as long as it keeps that one's first size.
class PROA_API Builder {
 public:
  class Impl;

  Builder();
  explicit Builder(std::shared_ptr<Impl> impl);

  /// Each name in the shape is a size that varies, and is the same wherever it is used.
  Value Input(const std::string& name, DType dtype, const std::vector<Size>& shape,
              int lod_level = 0);
  /// A float32 matrix that runs give as CSR or CSC. Only MatMul takes it.
  Value SparseInput(const std::string& name, const Size& rows, const Size& columns);
  /// Weights are read where they lie, so they must stay as they are until Build returns.
  Value Constant(const Argument& weights);
  Value Scalar(double value, DType dtype = DType::kFloat32);
  void Output(const std::string& name, const Value& value);

  /// Optimizes the network and freezes it: all later calls throw ModelError.
  Engine Build(const Options& options = {});

  // These broadcast as NumPy does.
  Value Add(const Value& a, const Value& b);
  Value Sub(const Value& a, const Value& b);
  Value Mul(const Value& a, const Value& b);
  Value Div(const Value& a, const Value& b);
  /// "relu", "hard_swish", or any `fn` of the operator Unary, such as "sigmoid", "tanh" or "gelu".
  Value Activation(const Value& x, const std::string& name);
  Value Cast(const Value& x, DType dtype);

  /// NumPy's matmul. One operand may be sparse; the other then has at most 2 axes.
  Value MatMul(const Value& a, const Value& b, const MatMulOptions& options = {});
  /// Images are [batch, channels, height, width], and weights [out, in / groups, rows, columns].
  Value Conv(const Value& x, const Value& weights, const Value& bias = {},
             const ConvOptions& options = {});
  Value Pool(const Value& x, const PoolOptions& options = {});
  Value Softmax(const Value& x, int64_t axis = -1);
  /// Over the last axis. The scale and the bias are optional.
  Value LayerNorm(const Value& x, const Value& scale, const Value& bias, float epsilon = 1e-5F);
  /// `fn` is "sum", "mean", "max", "min" or "product".
  Value Reduce(const Value& x, const std::string& fn, const std::vector<int64_t>& axes,
               bool keep_axes = false);

  /// One size may be -1 for "the rest".
  Value Reshape(const Value& x, const std::vector<Size>& shape);
  Value Transpose(const Value& x, const std::vector<int64_t>& permutation);
  Value Concat(const std::vector<Value>& parts, int64_t axis);
  /// Python's `start:end:step` on one axis.
  Value Slice(const Value& x, int64_t axis, const Size& start, const Size& end, int64_t step = 1);
  /// Replaces an axis by those of the indices, whose LoD the result takes for axis 0.
  Value Gather(const Value& x, const Value& indices, int64_t axis = 0);

  /// One row for each sequence of the last level. `fn` is "sum", "mean", "sqrt", "max", "first" or
  /// "last".
  Value SequencePool(const Value& x, const std::string& fn);
  /// The int64 vector of where each sequence of a level ends, which is how operators take a LoD.
  Value Ends(const Value& x, int64_t level = -1);
  /// `x` with one such vector for each level, in place of its own LoD.
  Value WithLod(const Value& x, const std::vector<Value>& ends);

  /// Any of proa's own operators, or one that RegisterOperator has added. Returns all its results.
  std::vector<Value> Apply(const std::string& op, const std::vector<Value>& operands,
                           const Attributes& attributes = {});
  /// Any Paddle operator that proa converts, with its inputs by slot. Returns a value for each of
  /// the output slots, where one that holds several variables is listed that often.
  std::vector<Value> ApplyPaddle(const std::string& type,
                                 const std::map<std::string, std::vector<Value>>& inputs,
                                 const Attributes& attributes = {},
                                 const std::vector<std::string>& outputs = {"Out"});

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace proa
