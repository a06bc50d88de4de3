#include "runtime/kernel.h"
#include "ops/custom.h"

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

std::unique_ptr<Kernel> ReferenceKernelOf(Op op) {
  return std::make_unique<ReferenceKernel>(std::move(op));
}

std::optional<KernelRegistry::Choice> KernelRegistry::Find(const Node& node) const {
  const Custom* custom = node.op.As<Custom>();
  const std::string_view op =
      custom != nullptr ? std::string_view(custom->definition.type) : node.op.name();
  for (const KernelDefinition& definition : definitions_) {
    if (definition.info.op != op) continue;
    if (auto kernel = definition.create(node))
      return Choice{definition.info.name, std::move(kernel)};
  }
  return std::nullopt;
}

KernelRegistry::Choice KernelRegistry::Choose(const Node& node) const {
  if (std::optional<Choice> choice = Find(node)) return *std::move(choice);
  return {std::string(kPortable), ReferenceKernelOf(node.op)};
}

}  // namespace proa::core
