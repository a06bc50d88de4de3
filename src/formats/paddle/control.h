#pragma once

#include "formats/converter_table.h"
#include "formats/paddle/site.h"

namespace proa::core::paddle {

/// What a converter sees of an operation that works on variables, set or not, and not on values.
struct Statement {
  Operation& operation;
  Scope& scope;

  // These two are empty if the slot is.
  const std::vector<VariableId>& Inputs(std::string_view slot) const;
  const std::vector<VariableId>& Outputs(std::string_view slot) const;
  VariableId Input(std::string_view slot) const;
  VariableId Output() const;

  /// A tensor or an array. Empty if the variable is not set.
  Value ValueOf(GraphBuilder& b, VariableId id) const;
  /// Throws unless the variable holds a tensor.
  Value Tensor(GraphBuilder& b, VariableId id) const;
};

using StatementConverter = void (*)(Statement& op, GraphBuilder& b);

/// Null for the other operators.
StatementConverter FindStatementConverter(std::string_view type);
/// Sorted.
std::vector<std::string> StatementTypes();

/// Those that accept a tensor array as an operand.
const ConverterTable<Site>& ArrayConverters();

/// Throws unless each block belongs to at most one operation, which lies in an earlier block.
void RequireNestedBlocks(const Program& program);

}  // namespace proa::core::paddle
