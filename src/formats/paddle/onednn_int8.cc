#include "formats/paddle/onednn_int8.h"

#include <algorithm>

#include "base/check.h"

// Here a scale is the number of levels in 1.

namespace proa::core::paddle {
namespace {

Step Quantizing(std::vector<double> scales, DType dtype) {
  return Step{.type = "quantize", .input = "Input", .output = "Output"}
      .With("Scale", std::move(scales))
      .With("is_negative_input", int64_t{dtype == DType::kInt8});
}

void Dequantize(Expansion& op, Slot* slot, float scale) {
  const Step step = {.type = "dequantize", .input = "Input", .output = "Output"};
  slot->variables[0] = op.Before(slot->variables[0], Step(step).With("Scale", scale));
}

/// What one level of each output's weights stands for.
std::vector<double> WeightSteps(Attributes& layer, const std::vector<double>& scales) {
  layer.Ignore({"Activation_scale", "Bias_scales", "Sum_scale"});
  std::vector<double> steps = layer.Floats("Output_shift_scale");
  if (steps.empty()) {
    for (const double scale : scales) steps.push_back(scale != 0 ? 1 / scale : 0);
    return steps;
  }
  // A later pass leaves only the factor of the sums, and may have rounded the weights already.
  const bool scales_later = layer.Flag("force_fp32_output") || layer.Has("fuse_activation");
  const double output_scale = scales_later ? 1 : layer.Double("Scale_out", 1);
  for (double& step : steps) step *= layer.Double("Scale_in", 1) / output_scale;
  return steps;
}

/// As a rule they are stored as reals, and rounded when the model is loaded.
void RoundWeights(Expansion& op) {
  const bool is_fc = op.type() == "fc";
  Slot* weights = op.FindInput(is_fc ? "W" : "Filter");
  Require(weights != nullptr, "the weights are missing");
  std::vector<double> scales = op.attributes().Floats("Scale_weights");
  if (scales.empty()) scales = {1};
  std::vector<double> steps = WeightSteps(op.attributes(), scales);
  const int64_t axis = is_fc ? 1 : 0;
  VariableId& id = weights->variables[0];
  id = op.Before(id, Quantizing(std::move(scales), DType::kInt8).With("axis", axis));
  id = op.Before(id, Dequantizing(steps, axis));

  if (Slot* bias = op.FindInput("Bias")) {
    for (double& step : steps) step /= op.attributes().Double("Scale_in", 1);
    Step dequantizing = Dequantizing(std::move(steps), -1).With("is_bias", int64_t{1});
    bias->variables[0] = op.Before(bias->variables[0], std::move(dequantizing));
  }
}

}  // namespace

std::optional<DType> OneDnnInt8::TypeOf(const Slot* slot) const {
  const auto found = slot != nullptr ? types_.find(slot->variables[0]) : types_.end();
  return found != types_.end() ? std::optional(found->second) : std::nullopt;
}

void OneDnnInt8::DequantizeLayer(Expansion& op, DType input) {
  Attributes& attributes = op.attributes();
  const bool rectifies = IsAmong(attributes.Text("fuse_activation", ""), {"relu", "relu6"}) ||
                         attributes.Text("activation_type", "") == "relu";
  const DType natural = rectifies ? DType::kUInt8 : DType::kInt8;
  result_ = op.type().find("elementwise_") != std::string::npos
                ? input
                : TypeOf(op.FindInput("ResidualData")).value_or(natural);
  result_scale_ = attributes.Float("Scale_out", 1);
  if (attributes.Flag("force_fp32_output")) result_.reset();
  for (const auto& [name, scale] :
       {std::pair{"Input", "Scale_in"}, std::pair{"X", "Scale_x"}, std::pair{"Y", "Scale_y"},
        std::pair{"ResidualData", "Scale_in_eltwise"}}) {
    Slot* slot = op.FindInput(name);
    if (TypeOf(slot)) Dequantize(op, slot, attributes.Float(scale, 1));
  }
  if (op.FindInput("Input") != nullptr) RoundWeights(op);
}

void OneDnnInt8::DequantizeOperands(Expansion& op) {
  Attributes& attributes = op.attributes();
  if (op.type().starts_with("fused_elementwise_")) {
    // The names with a capital are still there, but no longer set.
    for (const std::string role : {"x", "y", "out"}) {
      if (!attributes.Has("scale_" + role)) continue;
      attributes.Ignore({"Scale_" + role});
      attributes.Rename("Scale_" + role, "");
      attributes.Rename("scale_" + role, "Scale_" + role);
    }
  }
  attributes.Ignore({"Scale_in", "Scale_in_eltwise", "Scale_out", "Scale_weights", "Scale_x",
                     "Scale_y", "force_fp32_output"});
  const std::string& type = op.type();
  result_.reset();
  result_scale_.reset();
  if (types_.empty() && type != "quantize") return outputs_.clear();

  outputs_ = op.operation().outputs;
  std::optional<DType> input;
  for (const Slot& slot : op.operation().inputs) input = input ? input : TypeOf(&slot);
  if (type == "quantize" && !attributes.Flag("bfloat16")) {
    const bool is_signed =
        attributes.Flag("is_negative_input") && attributes.Float("Shift", 0) == 0;
    result_ = is_signed ? DType::kInt8 : DType::kUInt8;
  } else if (!input || IsAmong(type, {"dequantize", "prior_box", "shape"})) {
    return;
  } else if (type == "requantize") {
    result_ = attributes.Float("Shift_out", 1) != 0 ? DType::kUInt8 : input;
  } else if (IsAmong(type, {"concat", "reshape2", "slice", "split", "squeeze2", "transpose2"})) {
    result_ = input;
  } else if (type == "pool2d" || type.starts_with("nearest_interp")) {
    if (Slot* x = op.FindInput("X")) Dequantize(op, x, 1);
    result_ = input;
    result_scale_ = 1;
  } else {
    Require<UnsupportedError>(
        IsAmong(type, {"conv2d", "depthwise_conv2d", "elementwise_add", "elementwise_mul",
                       "elementwise_sub", "fc", "fused_conv2d", "fused_elementwise_add",
                       "fused_elementwise_mul", "fused_elementwise_sub", "matmul", "matmul_v2"}),
        "its 8-bit form for oneDNN is not supported");
    DequantizeLayer(op, *input);
  }
}

void OneDnnInt8::QuantizeResult(Expansion& op) {
  if (result_ && result_scale_) op.After(Quantizing({*result_scale_}, *result_));
  for (const Slot& slot : outputs_) {
    for (const VariableId id : slot.variables) {
      types_.erase(id);
      if (result_) types_.emplace(id, *result_);
    }
  }
}

}  // namespace proa::core::paddle
