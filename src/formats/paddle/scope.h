#pragma once

#include <vector>

#include "formats/paddle/program.h"
#include "graph/value.h"

namespace proa::core::paddle {

/// What a variable holds at some point of the program.
struct Binding {
  Value value;
  /// Paddle's squeeze removes an axis only if its size is 1, so a symbolic size leaves the rank
  /// open. Such axes stay in `value` until an operator needs the rank, or the caller gets it.
  std::vector<int64_t> dropped_if_one = {};
};

/// The variables of a program that is being converted.
class Scope {
 public:
  explicit Scope(const Program& program) : program_(&program), entries_(program.variables.size()) {}

  const Variable& Declaration(VariableId id) const { return program_->variables[id]; }

  /// Throws if nothing wrote the variable, or only a result that proa does not implement.
  const Binding& Read(VariableId id) const;
  void Write(VariableId id, Binding binding) { entries_[id] = {std::move(binding)}; }
  void MarkUnimplemented(VariableId id, const Operation& writer, const Slot& slot) {
    entries_[id] = {{}, &writer, &slot};
  }

  /// An operation's type and main result, which is as much of a name as it has.
  std::string Describe(const Operation& operation) const;

 private:
  struct Entry {
    Binding binding;
    const Operation* writer = nullptr;
    const Slot* slot = nullptr;
  };

  const Program* program_;
  std::vector<Entry> entries_;
};

}  // namespace proa::core::paddle
