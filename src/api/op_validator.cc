#include <algorithm>

#include "api/builder_impl.h"
#include "api/compile.h"
#include "api/diagnosis.h"
#include "api/random_data.h"
#include "formats/paddle/converters.h"
#include "proa/validation.h"

namespace proa {

using core::Require;

namespace {

using Operand = OpValidator::Operand;

bool Mentions(const std::map<std::string, std::vector<std::string>>& slots,
              const std::string& variable) {
  return std::ranges::any_of(
      slots, [&](const auto& slot) { return std::ranges::count(slot.second, variable) > 0; });
}

TensorInfo InfoOf(const std::string& name, const Tensor& value) {
  return {name,
          value.dtype(),
          {value.shape().begin(), value.shape().end()},
          static_cast<int>(value.lod().size())};
}

/// The network of just this operator. `values` holds each operand, and must outlive it.
core::Model Convert(const PaddleOp& op, std::span<const Operand> operands, const Tensors& values,
                    std::span<const std::string> outputs, bool built_in_only) {
  const auto impl = std::make_shared<Builder::Impl>();
  Builder b(impl);
  std::map<std::string, Value> variables;
  for (const Operand& operand : operands) {
    const TensorInfo& info = operand.info;
    variables[info.name] = operand.is_parameter
                               ? b.Constant(values[info.name])
                               : b.Input(info.name, info.dtype, info.shape, info.lod_level);
  }
  std::map<std::string, std::vector<Value>> inputs;
  for (const auto& [slot, names] : op.inputs) {
    for (const std::string& name : names) {
      Require(variables.contains(name), "'{}' is declared as neither an input nor a parameter",
              name);
      inputs[slot].push_back(variables[name]);
    }
  }
  std::vector<std::string> slots;
  std::vector<std::string> results;
  const auto is_declared = [&](const std::string& name) {
    return std::ranges::count(outputs, name) > 0;
  };
  for (const auto& [slot, names] : op.outputs) {
    if (std::ranges::none_of(names, is_declared)) continue;
    slots.insert(slots.end(), names.size(), slot);
    results.insert(results.end(), names.begin(), names.end());
  }
  const std::vector<Value> made =
      impl->ApplyPaddle(op.type, inputs, op.attributes, slots, built_in_only);
  for (const std::string& name : outputs)
    b.Output(name, made[std::ranges::find(results, name) - results.begin()]);
  return impl->Freeze();
}

}  // namespace

OpValidator::OpValidator(PaddleOp op, ValidationOptions options)
    : op_(std::move(op)), options_(std::move(options)) {
  options_.engine = core::Resolved(options_.engine);
  Require<InputError>(options_.engine.images.empty() && options_.engine.argmax.empty(),
                      "images and argmax are for whole models");
}

OpValidator& OpValidator::Declare(Operand operand) {
  const std::string& name = operand.info.name;
  Require(Mentions(op_.inputs, name), "no input slot of {} holds '{}'", op_.type, name);
  Require(std::ranges::none_of(operands_,
                               [&](const Operand& other) { return other.info.name == name; }),
          "'{}' is declared twice", name);
  operands_.push_back(std::move(operand));
  return *this;
}

OpValidator& OpValidator::Input(const std::string& name, std::vector<Size> shape, RandomData data) {
  return Declare({{name, data.dtype, std::move(shape), data.lod_level}, data, std::nullopt, false});
}

OpValidator& OpValidator::Input(const std::string& name, const Tensor& value) {
  return Declare({InfoOf(name, value), {}, value, false});
}

OpValidator& OpValidator::Parameter(const std::string& name, const Shape& shape, RandomData data) {
  return Declare({{name, data.dtype, {shape.begin(), shape.end()}}, data, std::nullopt, true});
}

OpValidator& OpValidator::Parameter(const std::string& name, const Tensor& value) {
  return Declare({InfoOf(name, value), {}, value, true});
}

OpValidator& OpValidator::Output(const std::string& name) {
  Require(Mentions(op_.outputs, name), "no output slot of {} holds '{}'", op_.type, name);
  outputs_.push_back(name);
  return *this;
}

OpValidator& OpValidator::SetOracle(Oracle oracle) {
  oracle_ = std::move(oracle);
  return *this;
}

Validation OpValidator::Validate(int64_t batch) const {
  constexpr int64_t kLargestSize = 9;
  const Options& engine = options_.engine;
  Require<InputError>(batch > 0, "the batch must be positive, but is {}", batch);
  Require<LimitError>(engine.max_batch == 0 || batch <= engine.max_batch,
                      "the batch is {}, and max_batch is {}", batch, engine.max_batch);
  Require(!outputs_.empty(), "no output is declared");
  core::RandomTensors random(options_.seed + batch, batch);
  random.SetSize("batch", batch);
  std::vector<NamedTensor> all;
  std::vector<NamedTensor> fed;
  for (const auto& [info, data, value, is_parameter] : operands_) {
    const auto new_size = [&](size_t axis) {
      return random.Between(1, axis == 0 && engine.max_batch > 0
                                   ? std::min(engine.max_batch, kLargestSize)
                                   : kLargestSize);
    };
    all.push_back({info.name, value ? *value : random.Draw(info.shape, data, new_size)});
    if (!is_parameter) fed.push_back(all.back());
  }
  const Tensors values(all);
  const Tensors inputs(fed);
  const auto converted = [&](bool built_in_only) {
    return Convert(op_, operands_, values, outputs_, built_in_only);
  };

  const Tensors reference = core::RunReference(converted(false), inputs, engine);
  Tensors expected = reference;
  std::string_view standard = "the reference";
  if (oracle_) {
    expected = oracle_(values);
    standard = "the oracle";
    for (const std::string& name : outputs_) {
      Require<InputError>(std::ranges::count(expected, name, &NamedTensor::name) > 0,
                          "the oracle gave no '{}'", name);
    }
  } else if (core::paddle::Converters().HasBuiltIn(op_.type)) {
    expected = core::RunReference(converted(true), inputs, engine);
  }

  Validation result = core::CompareOutputs(reference, expected, core::ToleranceOf(options_));
  if (!result) {
    result.culprit = core::Format("the converter of '{}'", op_.type);
  } else {
    result = core::CompareOutputs(core::RunTuned(converted(false), inputs, engine), expected,
                                  core::ToleranceOf(options_));
    if (!result) core::Diagnose([&] { return converted(false); }, inputs, options_, result);
  }
  core::Explain(result, standard, core::ToleranceOf(options_));
  return result;
}

}  // namespace proa
