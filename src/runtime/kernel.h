#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "proa/capabilities.h"

namespace proa::core {

enum class Affinity : uint8_t {
  kHost,
  /// The kernel runs on a device, but does too little to be worth a copy of its operands.
  kEither,
  kDevice,
};

/// One node, made ready to run at any shape. It is immutable, so runs can share it.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual void Run(const Call& call) const = 0;

  virtual Affinity affinity() const { return Affinity::kHost; }
  /// True for an operand of a device's kernel that the host reads, such as indices to be checked.
  virtual bool ReadsOnHost(size_t /*operand*/) const { return false; }

  /// Whether its one output, which has its first operand's type, may lie where that operand does.
  virtual bool WorksInPlace() const { return false; }

  /// True for a constant operand that the kernel has packed for itself. It gets only their shape.
  virtual bool HasPacked(size_t /*operand*/) const { return false; }
  /// Whether it can give such an operand back, bit for bit. If so the original is freed, and Unpack
  /// serves to save the engine.
  virtual bool CanUnpack(size_t /*operand*/) const { return false; }
  virtual void Unpack(size_t /*operand*/, const View& /*to*/) const {}
};

/// Not present unless the operand is there and is a constant.
inline View ConstantOperand(const Node& node, size_t operand) {
  const Value value = node.Optional(operand);
  return value && value.constant() != nullptr ? ViewOf(*value.constant()) : View();
}

struct KernelDefinition {
  KernelInfo info;
  /// Returns null for a node that this kernel does not cover.
  std::function<std::unique_ptr<Kernel>(const Node&)> create;
};

/// The name under which an operator's reference implementation runs.
inline constexpr std::string_view kPortable = "portable";

std::unique_ptr<Kernel> ReferenceKernelOf(Op op);

/// The kernels that a plan may choose from, the preferred first.
class KernelRegistry {
 public:
  struct Choice {
    std::string name;
    std::unique_ptr<Kernel> kernel;
  };

  void Add(KernelDefinition definition) { definitions_.push_back(std::move(definition)); }
  const std::vector<KernelDefinition>& all() const { return definitions_; }

  /// The first kernel that covers the node, if any.
  std::optional<Choice> Find(const Node& node) const;
  /// That, or else its operator's reference implementation.
  Choice Choose(const Node& node) const;

 private:
  std::vector<KernelDefinition> definitions_;
};

}  // namespace proa::core
