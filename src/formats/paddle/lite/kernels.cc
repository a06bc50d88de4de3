#include "formats/paddle/lite/kernels.h"

#include <set>

#include "base/text.h"

namespace proa::core::paddle::lite {
namespace {

bool IsPortable(const OpDesc& op, const Document& document) {
  if (op.type == "subgraph") return SubBlockOf(op, document) != 0;
  return !op.type.starts_with("__xpu__") && !op.type.starts_with("fpga_") &&
         op.type != "graph_op" && op.type != "sparse_conv2d" && op.type != "fused_attention";
}

std::string AliasOf(std::string_view kernel) {
  const size_t start = kernel.find('/');
  if (start == kernel.npos) return {};
  return std::string(kernel.substr(start + 1, kernel.find('/', start + 1) - start - 1));
}

/// The size of a level of one operand or result. Before 2.7 they went by its role.
std::vector<double> StepsOf(Attributes& attributes, std::string_view slot, size_t index,
                            std::string_view role) {
  std::vector<double> by_role = attributes.Floats(Format("{}_scale", role));
  std::vector<double> by_slot = attributes.Floats(Format("{}{}_scale", slot, index));
  return by_slot.empty() ? by_role : by_slot;
}

/// The axis of a layer's weights that its output channels lie along.
int64_t OutputAxis(Expansion& op) {
  if (op.type().find("conv") != std::string::npos) return op.type().ends_with("transpose") ? 1 : 0;
  const bool transposed = op.type().starts_with("matmul") &&
                          (op.attributes().Flag("transpose_Y") || op.attributes().Flag("trans_y"));
  return transposed ? -2 : -1;
}

}  // namespace

size_t SubBlockOf(const OpDesc& subgraph, const Document& document) {
  const auto attribute = subgraph.attributes.find("sub_block");
  if (attribute == subgraph.attributes.end()) return 0;
  const auto* block = std::get_if<std::vector<int64_t>>(&attribute->second);
  const bool is_there = block != nullptr && block->size() == 1 && block->front() > 0 &&
                        block->front() < std::ssize(document.blocks);
  return is_there ? block->front() : 0;
}

void RequirePortable(const Document& document) {
  std::set<std::string_view> types;
  for (const BlockDesc& block : document.blocks) {
    for (const OpDesc& op : block.ops) {
      if (!IsPortable(op, document)) types.insert(op.type);
    }
  }
  Require<UnsupportedError>(types.empty(),
                            "this Paddle-Lite model was made for an accelerator or a special "
                            "kernel, in a way that cannot "
                            "be undone ({}); load the Paddle model that it was made from",
                            Join(types));
}

std::optional<Step> UndoKernelChoice(Expansion& op) {
  Attributes& attributes = op.attributes();
  if (!attributes.Has(kKernel)) return std::nullopt;
  const std::string alias = AliasOf(attributes.Text(kKernel));
  if (op.type().starts_with("calib")) attributes.Add("alias", std::vector{alias});
  // Left from the operations that this one was fused from.
  attributes.Ignore({"Out0_scale", "X0_scale", "Y0_scale", "weight_scale"});

  // Operations that run on reals may carry scales too, and Dequantizing passes reals on.
  for (Slot& slot : op.operation().inputs) {
    const bool is_weight = slot.name == "Filter" || slot.name == "Y" || slot.name.starts_with('W');
    for (size_t index = 0; index < slot.variables.size(); ++index) {
      VariableId& id = slot.variables[index];
      attributes.Ignore({op.NameOf(id) + "_fp16"});
      std::vector<double> steps =
          StepsOf(attributes, slot.name, index, is_weight ? "weight" : "input");
      if (!steps.empty()) id = op.Before(id, Dequantizing(std::move(steps), OutputAxis(op)));
    }
  }
  std::vector<double> steps;
  for (const Slot& slot : op.operation().outputs) {
    for (size_t index = 0; index < slot.variables.size(); ++index) {
      steps = StepsOf(attributes, slot.name, index, "output");
    }
  }
  if (alias != "int8_out" && alias != "int8out") return std::nullopt;
  return Step{.type = "calib", .input = "Input"}
      .With("alias", "fp32_to_int8")
      .With("scale", std::move(steps));
}

}  // namespace proa::core::paddle::lite
