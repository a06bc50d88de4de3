#include "formats/paddle/scope.h"

#include <algorithm>

namespace proa::core::paddle {

void Levels::AddInputLevel() { ends.push_back(AddLevelInput(*graph, input, ends.size())); }

Scope::Scope(const Program& program)
    : program_(&program), entries_(program.variables.size()), is_read_(program.variables.size()) {
  for (const Port& output : program.outputs) is_read_[output.variable] = true;
  const auto note_reads = [&](const std::vector<Operation>& block) {
    for (const Operation& operation : block) {
      for (const Slot& slot : operation.inputs) {
        for (const VariableId id : slot.variables) is_read_[id] = true;
      }
    }
  };
  note_reads(program.operations);
  std::ranges::for_each(program.sub_blocks, note_reads);
}

const Binding& Scope::Read(VariableId id) const {
  const Entry& entry = entries_[id];
  if (entry.writer != nullptr) {
    Fail<UnsupportedError>("output {} of {} is not supported", entry.slot->name,
                           Describe(*entry.writer));
  }
  Require(static_cast<bool>(entry.binding.value), "'{}' is used before anything defines it",
          Declaration(id).name);
  return entry.binding;
}

std::string Scope::Describe(const Operation& operation) const {
  if (operation.outputs.empty()) return operation.source_type;
  // ProgramDesc sorts slots by name, which can put a by-product such as MeanOut first.
  const auto main = std::ranges::find_if(
      operation.outputs, [](const Slot& slot) { return slot.name == "Out" || slot.name == "Y"; });
  const Slot& slot = main != operation.outputs.end() ? *main : operation.outputs[0];
  return Format("{} '{}'", operation.source_type, Declaration(slot.variables[0]).name);
}

}  // namespace proa::core::paddle
