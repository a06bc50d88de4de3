#include "formats/paddle/site.h"

#include <algorithm>

#include "formats/paddle/element_types.h"
#include "ops/compose.h"
#include "tensor/elements.h"

namespace proa::core::paddle {
namespace {

const Slot* FindSlot(const std::vector<Slot>& slots, std::string_view name) {
  const auto slot = std::ranges::find(slots, name, &Slot::name);
  return slot != slots.end() ? &*slot : nullptr;
}

}  // namespace

Site::Site(Operation& operation, Scope& scope, GraphBuilder& b)
    : Attributes(std::move(operation.attributes)),
      operation_(operation),
      scope_(scope),
      b_(b),
      inputs_used_(operation.inputs.size()) {}

const Slot* Site::Use(std::string_view name) {
  const Slot* slot = FindSlot(operation_.inputs, name);
  if (slot != nullptr) inputs_used_[slot - operation_.inputs.data()] = true;
  return slot;
}

const Slot* Site::UseOverride(std::string_view name, Overrides overrides) {
  const Slot* chosen = Use(name);
  for (auto slot = std::rbegin(overrides); slot != std::rend(overrides); ++slot) {
    if (const Slot* preferred = Use(*slot)) chosen = preferred;
  }
  if (chosen != nullptr) Ignore({name});  // It is a stale placeholder.
  return chosen;
}

const Binding& Site::Sole(const Slot* slot, std::string_view name) const {
  if (slot == nullptr) Fail("input {} is missing", name);
  Require(slot->variables.size() == 1, "input {} must be one tensor, not {}", slot->name,
          slot->variables.size());
  return scope_.Read(slot->variables[0]);
}

Value Site::Settled(const Binding& binding) {
  if (binding.dropped_if_one.empty()) return binding.value;
  return compose::Squeeze(b_, binding.value, binding.dropped_if_one);
}

Value Site::Input(std::string_view slot) { return Settled(Sole(Use(slot), slot)); }

Value Site::Optional(std::string_view slot) { return Use(slot) != nullptr ? Input(slot) : Value(); }

Values Site::Inputs(std::string_view slot) {
  Values values;
  if (const Slot* found = Use(slot)) {
    for (const VariableId id : found->variables) values.push_back(Settled(scope_.Read(id)));
  }
  return values;
}

Values Site::Lod(std::string_view slot, size_t index) {
  const Slot* found = Use(slot);
  if (found == nullptr || index >= found->variables.size()) Fail("input {} is missing", slot);
  const std::shared_ptr<Levels>& levels = scope_.Read(found->variables[index]).lod;
  Require(levels && (!levels->ends.empty() || levels->graph != nullptr),
          "input {} must be ragged, but has no LoD", slot);
  if (levels->ends.empty()) levels->AddInputLevel();
  return levels->ends;
}

Values Site::OptionalLod(std::string_view slot) {
  const Binding& binding = Sole(Use(slot), slot);
  return binding.lod && binding.shows_lod ? binding.lod->ends : Values();
}

Values Site::ImageSides(std::string_view slot) {
  const Binding& binding = Sole(Use(slot), slot);
  return binding.lod ? binding.lod->image_sides : Values();
}

Dims Site::Sizes(std::string_view name, Overrides overrides) {
  const Slot* slot = UseOverride(name, overrides);
  if (slot == nullptr) {
    const std::vector<int64_t> fixed = Ints(name);
    return {fixed.begin(), fixed.end()};
  }
  Dims sizes;
  for (const Value piece : Inputs(slot->name)) {
    for (Dim& size : b_.ToSizes(piece)) sizes.push_back(std::move(size));
  }
  return sizes;
}

std::vector<int64_t> Site::FixedInts(std::string_view name, Overrides overrides) {
  std::optional<std::vector<int64_t>> fixed = Constants(Sizes(name, overrides));
  if (!fixed) Fail<UnsupportedError>("{} computed at run time is not supported", name);
  return *std::move(fixed);
}

int64_t Site::FixedInt(std::string_view name, int64_t fallback, Overrides overrides) {
  const std::vector<int64_t> values = FixedInts(name, overrides);
  Require(values.size() <= 1, "{} must be one integer, got {}", name, Listed(values));
  return values.empty() ? fallback : values[0];
}

Value Site::Number(std::string_view name, DType dtype, Overrides overrides) {
  if (const Slot* slot = UseOverride(name, overrides)) {
    return compose::CastTo(b_, compose::Reshaped(b_, Sole(slot, name).value, {}), dtype);
  }
  if (!Has(name)) return {};
  if (!HoldsIntegers(name)) return b_.Scalar(Double(name), dtype);
  return b_.Constant(Converted(TensorOf<int64_t>({Int(name)}, {}), dtype));
}

std::optional<DType> Site::Type(std::string_view name) {
  if (Has(name) && !HoldsIntegers(name)) {
    Fail<UnsupportedError>("{} {} is not supported", name, Text(name));
  }
  const int64_t code = Int(name, kUndefinedType);
  if (code == kUndefinedType) return std::nullopt;
  return ElementType(code);
}

bool Site::ChannelsLast(std::string_view name) {
  return Choice(name, {"NCHW", "NHWC", "AnyLayout"}) == "NHWC";
}

const Slot& Site::RequireOutput(std::string_view name) const {
  const Slot* slot = FindSlot(operation_.outputs, name);
  if (slot == nullptr) Fail("output {} is missing", name);
  return *slot;
}

const Variable& Site::DeclaredOutput(std::string_view slot) const {
  return scope_.Declaration(RequireOutput(slot).variables[0]);
}

size_t Site::OutputCount(std::string_view slot) const {
  return RequireOutput(slot).variables.size();
}

void Site::SetOutput(Binding binding) {
  results_.emplace_back(RequireOutput("Out").variables[0], std::move(binding));
}

void Site::SetOutputs(std::string_view slot, const Values& values) {
  const Slot* found = FindSlot(operation_.outputs, slot);
  if (found == nullptr) return;
  Require(found->variables.size() == values.size(), "output {} has {} variables for {} results",
          slot, found->variables.size(), values.size());
  for (size_t index = 0; index < values.size(); ++index) {
    results_.emplace_back(found->variables[index], Binding{values[index]});
  }
}

void Site::SetLod(std::string_view slot, Values ends, Values image_sides) {
  const Slot* found = FindSlot(operation_.outputs, slot);
  if (found == nullptr) return;
  const Levels levels = {std::move(ends), std::move(image_sides)};
  for (const VariableId id : found->variables) lods_.emplace_back(id, levels);
}

void Site::SetLod(std::string_view slot, size_t index, Values ends) {
  lods_.emplace_back(RequireOutput(slot).variables.at(index), Levels{std::move(ends)});
}

bool Site::IsWanted(std::string_view slot) const {
  const Slot* found = FindSlot(operation_.outputs, slot);
  return found != nullptr &&
         std::ranges::any_of(found->variables, [&](VariableId id) { return scope_.IsRead(id); });
}

/// Most operators pass their main input's LoD on unchecked. Those that drop it may as well keep it
/// here, since no valid program then uses it; only the caller must not get it.
void Site::AttachLod(VariableId id, Binding& result) const {
  if (const auto own = std::ranges::find(lods_, id, &std::pair<VariableId, Levels>::first);
      own != lods_.end()) {
    result.lod = std::make_shared<Levels>(own->second);
    return;
  }
  for (const std::string_view name : {"X", "Input", "Ids", "Emission"}) {
    const Slot* slot = FindSlot(operation_.inputs, name);
    const Binding* main = slot != nullptr ? scope_.Find(slot->variables[0]) : nullptr;
    if (main == nullptr) continue;
    const bool keeps_rows = main->value.rank() > 0 && result.value.rank() > 0 &&
                            SameShape({b_.sizes().Resolve(main->value.dim(0))},
                                      {b_.sizes().Resolve(result.value.dim(0))});
    const bool is_declared = scope_.Declaration(slot->variables[0]).lod_level > 0;
    result.lod = main->lod;
    result.shows_lod =
        scope_.Declaration(id).lod_level > 0 || (main->shows_lod && !is_declared && keeps_rows);
    return;
  }
}

void Site::MapElements(FunctionRef<Value(Value)> function) {
  const Binding& x = Sole(Use("X"), "X");
  SetOutput(Binding{function(x.value), x.dropped_if_one});
}

void Site::Finish() {
  Ignore({"is_test"});  // The operators that it changes have read it.
  RequireAllRead();
  for (size_t index = 0; index < inputs_used_.size(); ++index) {
    Require<UnsupportedError>(inputs_used_[index], "input {} is not supported",
                              operation_.inputs[index].name);
  }
  const auto is_operand = [&](VariableId id) {
    return std::ranges::any_of(operation_.inputs, [&](const Slot& slot) {
      return std::ranges::find(slot.variables, id) != slot.variables.end();
    });
  };
  for (auto& [id, binding] : results_) {
    if (binding.value) AttachLod(id, binding);
  }
  for (const Slot& slot : operation_.outputs) {
    for (const VariableId id : slot.variables) {
      // State that only training updates, such as a running mean, keeps its value.
      if (!is_operand(id)) scope_.MarkUnimplemented(id, operation_, slot);
    }
  }
  for (auto& [id, binding] : results_) {
    // Before Paddle 2.5 there were no tensors of rank 0, and such a result had the shape [1].
    if (binding.value.rank() == 0 && scope_.Declaration(id).shape == Shape{1}) {
      binding.value = compose::Reshaped(b_, binding.value, {1});
    }
    scope_.Write(id, std::move(binding));
  }
}

}  // namespace proa::core::paddle
