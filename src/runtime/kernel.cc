#include "runtime/kernel.h"

namespace proa::core {
namespace {

class ReferenceKernel final : public Kernel {
 public:
  explicit ReferenceKernel(Op op) : op_(std::move(op)) {}

  void Run(const Call& call) const override { op_.Reference(call); }

 private:
  Op op_;
};

}  // namespace

KernelRegistry::Choice KernelRegistry::Choose(const Node& node) const {
  for (const KernelDefinition& definition : definitions_) {
    if (definition.info.op != node.op.name()) continue;
    if (auto kernel = definition.create(node)) return {definition.info.name, std::move(kernel)};
  }
  return {"portable", std::make_unique<ReferenceKernel>(node.op)};
}

}  // namespace proa::core
