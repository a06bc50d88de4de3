#pragma once

#include <string>
#include <vector>

#include "formats/model.h"
#include "formats/paddle/program.h"
#include "formats/paddle/scope.h"
#include "ops/builder.h"

namespace proa::core::paddle {

/// Throws for what rules a program out whatever its weights: its operators, inputs and outputs.
void RequireConvertible(const Program& program);

/// Converts a program that has passed RequireConvertible, given a tensor for each parameter.
Model Import(Program program, const std::vector<Tensor>& parameters);

/// Uses up the operation's attributes.
void ConvertOperation(Operation& operation, Scope& scope, GraphBuilder& b);

/// Sorted, under their ProgramDesc names.
std::vector<std::string> Operators();

}  // namespace proa::core::paddle
