#include "formats/paddle/fusions.h"

#include <algorithm>
#include <span>

#include "base/check.h"
#include "formats/paddle/expansion.h"
#include "formats/paddle/lite/kernels.h"
#include "formats/paddle/onednn_int8.h"

namespace proa::core::paddle {
namespace {

/// An attribute of an activation, and its name on an operation that took the activation in.
struct Setting {
  std::string_view activation;
  std::string_view name;
  std::string_view fused_name;
};

constexpr Setting kLiteConvSettings[] = {
    {"hard_sigmoid", "offset", "offset"},
    {"hard_sigmoid", "slope", "slope"},
    {"hard_swish", "offset", "hard_swish_offset"},
    {"hard_swish", "scale", "hard_swish_scale"},
    {"hard_swish", "threshold", "hard_swish_threshold"},
    {"leaky_relu", "alpha", "leaky_relu_alpha"},
    {"relu6", "threshold", "fuse_brelu_threshold"},
    {"swish", "beta", "swish_scale"},
};
constexpr Setting kLiteSettings[] = {
    {"leaky_relu", "alpha", "alpha"},
    {"relu6", "threshold", "alpha"},
};
constexpr Setting kOneDnnSettings[] = {
    {"clip", "max", "fuse_beta"},
    {"clip", "min", "fuse_alpha"},
    {"hard_sigmoid", "offset", "fuse_beta"},
    {"hard_sigmoid", "slope", "fuse_alpha"},
    {"leaky_relu", "alpha", "fuse_alpha"},
    {"swish", "beta", "fuse_alpha"},
};
constexpr std::string_view kActivations[] = {
    "abs",   "clip", "gelu",  "hard_sigmoid", "hard_swish", "leaky_relu", "mish",
    "prelu", "relu", "relu6", "sigmoid",      "sqrt",       "swish",      "tanh"};

Step ActivationStep(Expansion& op, std::string_view name) {
  Attributes& fused = op.attributes();
  if (name == "gelu_erf" || name == "gelu_tanh" || name == "gelu") {
    const bool approximate = fused.Flag("approximate") || name == "gelu_tanh";
    return Step{"gelu"}.With("approximate", int64_t{approximate});
  }
  const auto* known = std::ranges::find(kActivations, name);
  Require<UnsupportedError>(known != std::end(kActivations),
                            "the fused activation '{}' is not supported", name);
  if (name != "prelu") return {*known};
  const std::optional<VariableId> alpha =
      op.TakeInput(op.FindInput("Alpha") != nullptr ? "Alpha" : "Prelu_alpha");
  if (!alpha) Fail("the fused prelu has no alpha");
  // Only Paddle-Lite fuses this one.
  return Step{.type = *known, .operands = {{"Alpha", {*alpha}}}}
      .With("mode", fused.Text("prelu_mode", "channel"))
      .With("alpha_per_item", int64_t{1});
}

/// Does nothing for an empty name.
void Activate(Expansion& op, std::string_view name, std::span<const Setting> settings = {}) {
  if (name.empty()) return;
  Step step = ActivationStep(op, name);
  for (const Setting& setting : settings) {
    if (setting.activation == name && op.attributes().Has(setting.fused_name)) {
      step.attributes.Add(setting.name, op.attributes().Floats(setting.fused_name));
    }
  }
  op.After(std::move(step));
}

void Add(Expansion& op, VariableId term, int64_t axis = -1) {
  op.After(Step{.type = "elementwise_add", .operands = {{"Y", {term}}}}.With("axis", axis));
}

/// A bias is read as a flat list, whatever its shape.
void AddBias(Expansion& op, int64_t channel_axis) {
  if (const std::optional<VariableId> bias = op.TakeInput("Bias")) {
    Add(op, op.Before(*bias, Step{"reshape2"}.With("shape", int64_t{-1})), channel_axis);
  }
}

void Scale(Expansion& op, float scale, float bias = 0) {
  if (scale != 1 || bias != 0) op.After(Step{"scale"}.With("scale", scale).With("bias", bias));
}

/// What Paddle's passes for oneDNN put after a layer or an elementwise operator.
void UnfuseOneDnn(Expansion& op) {
  Attributes& fused = op.attributes();
  if (fused.Flag("fuse_residual_connection")) {
    if (const std::optional<VariableId> residual = op.TakeInput("ResidualData")) Add(op, *residual);
  }
  Activate(op, fused.Text("fuse_activation", ""), kOneDnnSettings);
  if (fused.Flag("fuse_with_relu")) Activate(op, "relu");
  Scale(op, fused.Float("fused_output_scale", 1));
  fused.Ignore({"fuse_alpha", "fuse_beta", "fuse_brelu_threshold"});
}

void UnfuseConv(Expansion& op) {
  Attributes& fused = op.attributes();
  const bool channels_last = fused.Text("data_format", "").ends_with('C');
  AddBias(op, channels_last ? -1 : 1);
  UnfuseOneDnn(op);

  // Before there was act_type there was a switch for each activation, and it is still set.
  std::string_view activation = fused.Flag("fuse_relu") ? "relu" : "";
  if (fused.Flag("fuse_brelu")) activation = "relu6";
  if (fused.Flag("with_act")) activation = fused.Text("act_type");
  fused.Ignore({"act_type", "fuse_abs", "fuse_sigmoid", "fuse_swish", "fuse_tanh"});
  Activate(op, activation, kLiteConvSettings);

  if (const std::optional<VariableId> residual = op.TakeInput("SecondInput")) {
    Add(op, *residual);
    const std::string_view sum = fused.Choice(
        "fuse_elementwise_op_type", {"elementwise_add", "fusion_elementwise_add_activation"});
    if (sum != "elementwise_add") Activate(op, "relu");
  }
}

void UnfuseOther(Expansion& op) {
  Attributes& fused = op.attributes();
  if (op.type() == "fc") AddBias(op, -1);
  UnfuseOneDnn(op);
  if (fused.Flag("fuse_scale")) {
    Scale(op, fused.Float("scale"), fused.Float("bias"));
    fused.Ignore({"alpha"});
  }
  if (op.type().starts_with("fusion_elementwise_")) {
    Activate(op, fused.Text("act_type", ""), kLiteSettings);
  }
  if (IsAmong(op.type(), {"elementwise_mul", "fc", "instance_norm", "scale"})) {
    Activate(op, fused.Text("activation_type", ""), kLiteSettings);
  }
  if (fused.Flag("fuse_scaleact")) Scale(op, fused.Float("scale1"), fused.Float("bias1"));
  if (fused.Flag("fuse_greater_than")) {
    constexpr int64_t kFloat32 = 5;
    op.After(Step{"cast"}.With("out_dtype", kFloat32));
  }
}

/// Weights that are stored as integers only to make the file small.
void DequantizeWeights(Expansion& op, bool is_conv) {
  op.attributes().Ignore({"bit_length"});  // Only a note, on any operator but a quantizer.
  if (!op.attributes().Has("quantize_weight_bits")) return;
  op.attributes().Ignore({"quantize_weight_bits"});
  for (Slot& slot : op.operation().inputs) {
    for (VariableId& id : slot.variables) {
      // Paddle-Lite names the copies that it makes for a device after the original.
      const std::string& name = op.NameOf(id);
      const size_t copy = std::min(name.find("/target_trans"), name.find("/precision_trans"));
      std::vector<double> steps = op.attributes().Floats(name.substr(0, copy) + "_quant_scale");
      const bool outputs_first = is_conv && !op.type().ends_with("transpose");
      const int64_t axis = slot.name == "Bias" || !is_conv ? -1 : outputs_first ? 0 : 1;
      if (!steps.empty()) id = op.Before(id, Dequantizing(std::move(steps), axis));
    }
  }
}

void UnfuseBlock(Program& program, size_t block, std::vector<Operation>& operations) {
  OneDnnInt8 int8;
  for (Operation& operation : std::exchange(operations, {})) {
    Expansion op(program, block, std::move(operation));
    try {
      const bool is_conv =
          IsAmong(op.type(), {"conv2d", "conv2d_transpose", "conv3d", "depthwise_conv2d",
                              "depthwise_conv2d_transpose", "fused_conv2d"});
      DequantizeWeights(op, is_conv);
      std::optional<Step> last = lite::UndoKernelChoice(op);
      int8.DequantizeOperands(op);
      is_conv ? UnfuseConv(op) : UnfuseOther(op);
      int8.QuantizeResult(op);
      if (last) op.After(*std::move(last));
    } catch (...) {
      RethrowWithContext(op.operation().source_type);
    }
    std::move(op).MoveTo(operations);
  }
}

}  // namespace

void Unfuse(Program& program) {
  UnfuseBlock(program, 0, program.operations);
  for (size_t index = 0; index < program.sub_blocks.size(); ++index) {
    UnfuseBlock(program, index + 1, program.sub_blocks[index]);
  }
}

}  // namespace proa::core::paddle
