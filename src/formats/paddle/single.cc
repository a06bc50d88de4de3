#include "formats/paddle/single.h"

#include <algorithm>

#include "formats/paddle/import.h"
#include "formats/paddle/inert_attributes.h"
#include "ops/compose.h"

namespace proa::core::paddle {
namespace {

VariableId AddVariable(Program& program, std::vector<Slot>& slots, const std::string& name) {
  auto slot = std::ranges::find(slots, name, &Slot::name);
  if (slot == slots.end()) slot = slots.insert(slot, {name, {}});
  return slot->variables.emplace_back(program.Declare({name}));
}

}  // namespace

std::vector<Operand> ConvertSingle(const Single& single, GraphBuilder& b) {
  Program program;
  Operation& operation = program.operations.emplace_back(Operation{
      .type = single.type, .source_type = single.type, .built_in_only = single.built_in_only});
  for (const auto& [name, content] : single.attributes) {
    if (!IsInert(name) && !IsIdleFusion(name, content)) operation.attributes.Add(name, content);
  }
  std::vector<Binding> bindings;
  for (const auto& [slot, operands] : single.inputs) {
    for (const auto& [value, lod, image_sides] : operands) {
      AddVariable(program, operation.inputs, slot);
      bindings.push_back(
          {.value = value, .lod = std::make_shared<Levels>(Levels{lod, image_sides})});
    }
  }
  for (const std::string& slot : single.outputs) {
    program.outputs.push_back({slot, AddVariable(program, operation.outputs, slot), 0});
  }
  // Converters take the main result for granted, even if only a by-product is wanted.
  if (std::ranges::count(single.outputs, "Out") == 0)
    AddVariable(program, operation.outputs, "Out");

  Scope scope(program);
  for (VariableId id = 0; id < bindings.size(); ++id) scope.Write(id, bindings[id]);
  ConvertOperation(operation, scope, b);
  std::vector<Operand> results;
  for (const Port& output : program.outputs) {
    const Binding& result = scope.Read(output.variable);
    const Levels lod = result.lod && result.shows_lod ? *result.lod : Levels();
    results.push_back(
        {compose::Squeeze(b, result.value, result.dropped_if_one), lod.ends, lod.image_sides});
  }
  return results;
}

}  // namespace proa::core::paddle
