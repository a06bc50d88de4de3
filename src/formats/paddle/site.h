#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "formats/paddle/scope.h"
#include "ops/builder.h"

namespace proa::core::paddle {

/// What a converter sees of one operation: its attributes and its converted operands.
class Site : public Attributes {
 public:
  /// Slots that take an attribute's place, the one that Paddle prefers first.
  using Overrides = std::initializer_list<std::string_view>;

  /// Takes the operation's attributes away.
  Site(Operation& operation, Scope& scope, GraphBuilder& b);

  /// Throws ModelError unless the slot holds one variable.
  Value Input(std::string_view slot);
  /// Empty if the slot is.
  Value Optional(std::string_view slot);
  Values Inputs(std::string_view slot);
  void IgnoreInput(std::string_view slot) { Use(slot); }
  /// The LoD of a slot's variable, as in Levels::ends. Throws ModelError if it has none.
  Values Lod(std::string_view slot, size_t index = 0);
  /// Empty if the variable is not known to have one.
  Values OptionalLod(std::string_view slot);
  Values ImageSides(std::string_view slot);

  // Most numeric attributes may come from a variable instead: from one of `overrides`, or from a
  // slot of the attribute's own name.

  /// Empty if there is neither the attribute nor a variable.
  Dims Sizes(std::string_view name, Overrides overrides = {});
  /// The same, but they must be known at load.
  std::vector<int64_t> FixedInts(std::string_view name, Overrides overrides = {});
  int64_t FixedInt(std::string_view name, int64_t fallback, Overrides overrides = {});
  /// Of rank 0; empty if there is neither the attribute nor a variable.
  Value Number(std::string_view name, DType dtype, Overrides overrides = {});
  /// A `dtype` attribute; absent if it is, or is undefined.
  std::optional<DType> Type(std::string_view name);
  /// Whether a layout attribute says NHWC.
  bool ChannelsLast(std::string_view name);
  /// A few operators changed their meaning in Paddle 3, whose programs are PIR.
  bool IsPir() const { return scope_.format() == "pir"; }

  /// What the program declares of the first variable in an output slot.
  const Variable& DeclaredOutput(std::string_view slot) const;
  size_t OutputCount(std::string_view slot) const;

  void SetOutput(Value value) { SetOutputs("Out", {value}); }
  void SetOutput(std::string_view slot, Value value) { SetOutputs(slot, {value}); }
  void SetOutput(Binding binding);
  /// Does nothing if the operation leaves the slot out.
  void SetOutputs(std::string_view slot, const Values& values);
  /// Gives the results in a slot this LoD, or none. Without it they get that of the main input.
  void SetLod(std::string_view slot, Values ends, Values image_sides = {});
  /// The same for one of them.
  void SetLod(std::string_view slot, size_t index, Values ends);
  /// Whether anything reads an output, so that a costly by-product can be left out.
  bool IsWanted(std::string_view slot) const;
  /// Sets Out to a function of each element of X. It needs no rank, so one that is open stays so.
  void MapElements(FunctionRef<Value(Value)> function);

  /// Writes the results to the scope, only now since they may overwrite operands. Throws
  /// UnsupportedError for an attribute or input that the converter did not look at.
  void Finish();

 private:
  /// Null if the slot is empty.
  const Slot* Use(std::string_view name);
  const Slot* UseOverride(std::string_view name, Overrides overrides);
  const Binding& Sole(const Slot* slot, std::string_view name) const;
  Value Settled(const Binding& binding);
  void AttachLod(VariableId id, Binding& result) const;
  const Slot& RequireOutput(std::string_view name) const;

  const Operation& operation_;
  Scope& scope_;
  GraphBuilder& b_;
  std::vector<bool> inputs_used_;
  std::vector<std::pair<VariableId, Binding>> results_;
  std::vector<std::pair<VariableId, Levels>> lods_;
};

}  // namespace proa::core::paddle
