#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/attributes.h"
#include "proa/engine.h"

// A Paddle program, whichever container it came in. Operators, slots and attributes have the names
// that ProgramDesc gives them.

namespace proa::core::paddle {

/// A position in Program::variables.
using VariableId = size_t;

/// What a program declares of a variable. Paddle itself enforces none of it.
struct Variable {
  std::string name;
  /// Absent for anything but a dense tensor of a type that proa has.
  std::optional<DType> dtype = {};
  /// -1 is a size that varies.
  Shape shape = {};
  int64_t lod_level = 0;
  bool is_array = false;
  /// The outermost block that declares it.
  size_t block = 0;
};

/// A named operand or result. An attribute that a variable supplies is a slot of its name.
struct Slot {
  std::string name;
  /// Never empty.
  std::vector<VariableId> variables;
};

struct Operation {
  std::string type;
  /// The type as the file spells it.
  std::string source_type;
  std::vector<Slot> inputs = {};
  std::vector<Slot> outputs = {};
  Attributes attributes = {};
  /// Whether to pass over a user's converter for this type.
  bool built_in_only = false;
};

/// An input or output of the program.
struct Port {
  std::string name;
  VariableId variable;
  /// Its place in the model's order.
  int64_t column;
};

struct Program {
  /// The format, and the operators of all blocks.
  ModelInfo info;
  std::vector<Variable> variables;
  /// Those of the main block, in the order that they run. A variable may be written many times.
  std::vector<Operation> operations;
  /// Blocks 1 and on, which an operation names in its attribute `sub_block`. They have neither
  /// arguments nor results, but read and overwrite the variables around them.
  std::vector<std::vector<Operation>> sub_blocks;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// In the order of the weights file.
  std::vector<VariableId> parameters;

  VariableId Declare(Variable variable);
  /// Puts the ports and parameters in their order, once a reader has found them all.
  void Sort();
};

}  // namespace proa::core::paddle
