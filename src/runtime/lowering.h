#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/kernel.h"

namespace proa::core {

/// What a profile learns of one node of a Schedule.
struct Share {
  /// In any unit.
  double time = 0;
  /// 0 stands for those of the schedule's largest loop.
  int64_t tasks = 0;
};

/// Runs the kernels of several nodes together. The values between them are its own affair: the plan
/// gives those a shape, but no memory.
class Schedule {
 public:
  virtual ~Schedule() = default;

  /// There is a call per node, and in a profile a share to add to.
  virtual void Run(std::span<const Call> calls, std::span<Share> shares) const = 0;
};

/// A node, and what runs it.
struct LoweredNode {
  const Node* node;
  /// Has no kernel if the plan itself does the node's work.
  KernelRegistry::Choice choice;
  bool on_device = false;

  bool ReadsOnDevice(size_t operand) const {
    return on_device && !(choice.kernel && choice.kernel->ReadsOnHost(operand));
  }
};

/// One node, or several and their schedule. Then only the last one's result is seen from outside.
struct LoweredUnit {
  std::vector<LoweredNode> nodes;
  std::unique_ptr<Schedule> schedule = {};
};

/// In the order that they run.
using Lowering = std::vector<LoweredUnit>;

/// False where the plan itself does the operator's work.
bool RunsKernel(const Op& op);

/// A value's size where each symbol has a usual value. It serves to compare values.
double TypicalBytes(const Graph& graph, Value value);

/// The nodes that run on a device, with their kernels.
using Placement = std::unordered_map<const Node*, KernelRegistry::Choice>;

/// A unit per node. Frees each constant of the graph as soon as all of its users' kernels can
/// unpack it, so that large weights are not held twice.
Lowering ChooseKernels(Graph& graph, const KernelRegistry& kernels, Placement placement = {},
                       ThreadPool* pool = nullptr);

}  // namespace proa::core
