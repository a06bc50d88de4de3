#include "formats/paddle/expansion.h"

#include <algorithm>

#include "base/check.h"

namespace proa::core::paddle {

bool IsAmong(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

Step&& Step::With(std::string_view name, Attributes::Content content) && {
  attributes.Add(name, std::move(content));
  return std::move(*this);
}

Step&& Step::With(std::string_view name, int64_t value) && {
  return std::move(*this).With(name, std::vector{value});
}

Step&& Step::With(std::string_view name, float value) && {
  return std::move(*this).With(name, std::vector<double>{value});
}

Step&& Step::With(std::string_view name, std::string_view text) && {
  return std::move(*this).With(name, std::vector{std::string(text)});
}

Slot* Expansion::FindInput(std::string_view name) {
  const auto slot = std::ranges::find(operation_.inputs, name, &Slot::name);
  return slot != operation_.inputs.end() ? &*slot : nullptr;
}

std::optional<VariableId> Expansion::TakeInput(std::string_view name) {
  const Slot* slot = FindInput(name);
  if (slot == nullptr) return std::nullopt;
  Require(slot->variables.size() == 1, "input {} must be one tensor", name);
  const VariableId id = slot->variables[0];
  std::erase_if(operation_.inputs, [&](const Slot& each) { return each.name == name; });
  return id;
}

VariableId Expansion::Before(VariableId operand, Step step) {
  const VariableId result = Temporary(operand);
  before_.push_back(Connect(std::move(step), operand, result));
  return result;
}

void Expansion::After(Step step) {
  std::vector<Slot>& outputs = (after_.empty() ? operation_ : after_.back()).outputs;
  const auto main = std::ranges::find_if(outputs, [](const Slot& slot) {
    return slot.name == "Out" || slot.name == "Output" || slot.name == "Y";
  });
  Require(main != outputs.end(), "the output is missing");
  const VariableId between = Temporary(main->variables[0]);
  const VariableId result = std::exchange(main->variables[0], between);
  after_.push_back(Connect(std::move(step), between, result));
}

void Expansion::MoveTo(std::vector<Operation>& operations) && {
  std::ranges::move(before_, std::back_inserter(operations));
  operations.push_back(std::move(operation_));
  std::ranges::move(after_, std::back_inserter(operations));
}

Operation Expansion::Connect(Step step, VariableId input, VariableId output) const {
  step.operands.push_back({std::string(step.input), {input}});
  return {.type = std::string(step.type),
          .source_type = operation_.source_type,
          .inputs = std::move(step.operands),
          .outputs = {{std::string(step.output), {output}}},
          .attributes = std::move(step.attributes)};
}

VariableId Expansion::Temporary(VariableId namesake) {
  return program_.Declare({.name = NameOf(namesake), .block = block_});
}

Step Dequantizing(std::vector<double> steps, int64_t axis) {
  return Step{"calib"}
      .With("alias", "int8_to_fp32")
      .With("scale", std::move(steps))
      .With("axis", axis);
}

}  // namespace proa::core::paddle
