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

/// The size of a level of one operand or result, under the latest of its names that is there.
std::vector<double> StepsOf(Attributes& attributes, std::string_view slot, size_t index,
                            std::string_view role) {
  std::vector<double> steps;
  for (const std::string& name : {Format("{}_scale", role), Format("{}{}_input_scale", slot, index),
                                  Format("{}{}_scale", slot, index)}) {
    if (attributes.Has(name)) steps = attributes.Floats(name);
  }
  return steps;
}

/// The axis of a layer's weights that its output channels lie along.
int64_t OutputAxis(Expansion& op) {
  if (op.type().find("conv") != std::string::npos) return op.type().ends_with("transpose") ? 1 : 0;
  const bool transposed = op.type().starts_with("matmul") &&
                          (op.attributes().Flag("transpose_Y") || op.attributes().Flag("trans_y"));
  return transposed ? -2 : -1;
}

/// The converter fuses operations by changing one of them, whose other attributes stay.
void IgnoreLeftovers(Expansion& op) {
  Attributes& attributes = op.attributes();
  attributes.Ignore(
      {"Out0_scale", "X0_input_scale", "X0_scale", "Y0_input_scale", "Y0_scale", "weight_scale"});
  if (IsAmong(op.type(), {"fc", "mul"})) {
    attributes.Ignore({"alpha", "head_number", "trans_x", "trans_y", "transpose_X", "transpose_Y"});
  }
  if (IsAmong(op.type(), {"instance_norm", "scale"})) attributes.Ignore({"fuse_relu", "threshold"});
  if (op.type() == "pad2d" && attributes.Text("data_format", "") == "NCDHW") {
    attributes.Ignore({"value"});
    attributes.Rename("data_format", "");
  }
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
  if (IsAmong(op.type(),
              {"calib", "calib_once", "io_copy", "io_copy_once", "layout", "layout_once"})) {
    // They work on each element, and such operators call their operand X.
    if (Slot* input = op.FindInput("Input")) input->name = std::string("X");
  }
  IgnoreLeftovers(op);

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
  return Step{"calib"}.With("alias", "fp32_to_int8").With("scale", std::move(steps));
}

}  // namespace proa::core::paddle::lite
