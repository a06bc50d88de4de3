#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "proa/attributes.h"
#include "proa/capabilities.h"
#include "proa/registration.h"

namespace proa {

/// What a kernel runs with when it runs alone. The two mean what they do in Options.
struct KernelContext {
  int threads = 0;
  std::string instruction_set = {};
};

/// In a kernel's arguments: an optional operand that is left out.
inline const Offsets kOmitted;

/// An implementation of an operator.
class PROA_API Kernel {
 public:
  explicit Kernel(KernelInfo info) : info_(std::move(info)) {}

  const KernelInfo& info() const { return info_; }

  /// Runs it once. Offsets stand for their ends, and a sparse matrix for its three arrays. The
  /// results are named "0", "1" and so on.
  ///
  /// One that goes by a Paddle operator's name takes ragged views and Paddle's attributes. It
  /// computes the output slots that `outputs` lists, or else its main one.
  ///
  /// Throws UnsupportedError if the kernel does not cover these operands.
  Tensors Run(const KernelContext& context, const Arguments& arguments,
              const Attributes& attributes = {},
              const std::vector<std::string>& outputs = {}) const;

 private:
  KernelInfo info_;
};

/// An empty field matches anything.
struct KernelQuery {
  std::string op = {};
  std::string device = {};
  std::string precision = {};
  std::string layout = {};
};

/// In the order that a plan prefers them: the users', the tuned ones, and the portable ones.
PROA_API std::vector<Kernel> FindKernels(const KernelQuery& query = {});
/// The first of those. Throws UnsupportedError if there is none.
PROA_API Kernel FindKernel(const KernelQuery& query);
inline Kernel FindKernel(const char* op) { return FindKernel({.op = op}); }

/// One execution of a user's kernel. All tensors are row-major, and valid only during the call.
struct KernelCall {
  /// An optional operand that is left out is an empty vector with no data.
  std::vector<TensorView> inputs;
  /// Their elements are to be written.
  std::vector<Tensor> outputs;
  const Attributes& attributes;
  /// Runs tasks [0, count) on the engine's threads, and passes on the first exception.
  std::function<void(int64_t count, const std::function<void(int64_t)>& task)> parallel_for;
  /// For a kernel of the device "cuda": the cudaStream_t that its work goes to. Its tensors are
  /// then in that GPU's memory.
  void* stream = nullptr;
};

/// Several runs may call it at once.
using KernelFunction = std::function<void(KernelCall& call)>;
/// Whether a kernel takes on a node with these operands and attributes.
using KernelFilter =
    std::function<bool(const std::vector<TensorInfo>& operands, const Attributes&)>;
/// The dtypes and shapes of a node's results. A size may be a formula of the operands' sizes.
using ShapeRule = std::function<std::vector<TensorInfo>(const std::vector<TensorInfo>& operands,
                                                        const Attributes&)>;

/// Adds a kernel for an operator. Engines of its device and precision prefer it to the built-in
/// ones, and fuse none of the nodes that it takes on. Without a filter it takes them all.
PROA_API Registration RegisterKernel(KernelInfo info, KernelFunction kernel,
                                     KernelFilter filter = {});

/// Adds an operator for Builder::Apply. `portable` runs it where no other kernel does, and is what
/// validation compares those with.
PROA_API Registration RegisterOperator(const std::string& name, ShapeRule rule,
                                       KernelFunction portable);

/// Registers the kernels and operators of a shared library that follows proa/plugin.h.
PROA_API Registration LoadPlugin(const std::filesystem::path& library);

}  // namespace proa
