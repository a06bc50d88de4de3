#pragma once

#include <vector>

#include <memory>
#include "formats/paddle/program.h"
#include "graph/graph.h"

namespace proa::core::paddle {

/// A LoD, which variables share as operators pass it on.
struct Levels {
  /// By level, the outermost first: an int64 vector of where each sequence ends.
  Values ends;
  /// For ragged images, the ends of their heights and of their widths. Paddle-Lite passes these on
  /// as two more levels, though they do not nest.
  Values image_sides = {};
  /// The model input that it comes with, if any. Exporters often leave the level undeclared, so an
  /// input gains one when an operator needs it.
  std::string input = {};
  Graph* graph = nullptr;

  void AddInputLevel();
};

/// What a variable holds at some point of the program.
struct Binding {
  Value value;
  /// Paddle's squeeze removes an axis only if its size is 1, so a symbolic size leaves the rank
  /// open. Such axes stay in `value` until an operator needs the rank, or the caller gets it.
  std::vector<int64_t> dropped_if_one = {};
  std::shared_ptr<Levels> lod = {};
  /// False where Paddle would have lost the LoD on the way, so the caller does not get it.
  bool shows_lod = true;
};

/// The variables of a program that is being converted.
class Scope {
 public:
  explicit Scope(const Program& program);

  const Program& program() const { return *program_; }
  const Variable& Declaration(VariableId id) const { return program_->variables[id]; }
  std::string_view format() const { return program_->info.format; }

  /// Whether any operation, or the caller, reads the variable.
  bool IsRead(VariableId id) const { return is_read_[id]; }

  /// Throws if nothing wrote the variable, or only a result that proa does not implement.
  const Binding& Read(VariableId id) const;
  /// Null in those cases.
  const Binding* Find(VariableId id) const {
    return entries_[id].binding.value ? &entries_[id].binding : nullptr;
  }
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
  std::vector<bool> is_read_;
};

}  // namespace proa::core::paddle
