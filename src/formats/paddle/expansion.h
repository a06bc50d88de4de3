#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "formats/paddle/program.h"

namespace proa::core::paddle {

bool IsAmong(std::string_view name, std::initializer_list<std::string_view> names);

/// An operation from one tensor to another, which an Expansion connects.
struct Step {
  std::string_view type;
  Attributes attributes = {};
  /// Its other operands.
  std::vector<Slot> operands = {};
  std::string_view input = "X";
  std::string_view output = "Out";

  Step&& With(std::string_view name, Attributes::Content content) &&;
  Step&& With(std::string_view name, int64_t value) &&;
  Step&& With(std::string_view name, float value) &&;
  Step&& With(std::string_view name, std::string_view text) &&;
};

/// Turns one operation into a run of them, by putting steps before its operands and after its
/// result. Errors in the steps are reported as those of the operation.
class Expansion {
 public:
  Expansion(Program& program, size_t block, Operation operation)
      : program_(program), block_(block), operation_(std::move(operation)) {}

  Operation& operation() { return operation_; }
  const std::string& type() const { return operation_.type; }
  Attributes& attributes() { return operation_.attributes; }
  const std::string& NameOf(VariableId id) const { return program_.variables[id].name; }

  /// Null if the operation has no such input.
  Slot* FindInput(std::string_view name);
  /// Takes an input of one variable away from the operation.
  std::optional<VariableId> TakeInput(std::string_view name);

  /// Runs a step before the operation, and returns its result.
  VariableId Before(VariableId operand, Step step);
  /// Runs a step on the operation's result, or on that of the last such step.
  void After(Step step);

  void MoveTo(std::vector<Operation>& operations) &&;

 private:
  Operation Connect(Step step, VariableId input, VariableId output) const;
  VariableId Temporary(VariableId namesake);

  Program& program_;
  size_t block_;
  Operation operation_;
  std::vector<Operation> before_;
  std::vector<Operation> after_;
};

/// A step that turns 8-bit or 16-bit integers into the reals that they stand for, and leaves reals
/// as they are. There is one step size, or one for each position on `axis`. With the
/// attribute `is_bias` it takes 32-bit integers too.
Step Dequantizing(std::vector<double> steps, int64_t axis);

}  // namespace proa::core::paddle
