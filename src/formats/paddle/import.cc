#include "formats/paddle/import.h"

#include <algorithm>

#include "formats/paddle/control.h"
#include "formats/paddle/converters.h"
#include "formats/paddle/fusions.h"
#include "formats/paddle/pir_signatures.h"
#include "formats/size_names.h"
#include "formats/weights.h"
#include "ops/lists.h"

namespace proa::core::paddle {
namespace {

/// Paddle does not enforce an input's declared sizes, and its users rely on that. So each is a
/// symbol, and only what the operators need of it is required.
TensorType InputType(const Variable& variable, SizeNames& names, Constraints& sizes) {
  TensorType type = {variable.dtype.value()};
  for (const int64_t declared : variable.shape) {
    type.shape.push_back(sizes.NewSymbol(names.ForAxis(type.shape.size(), variable.shape.size()),
                                         declared >= 0 ? std::optional(declared) : std::nullopt));
  }
  return type;
}

void AddInput(const Port& input, SizeNames& names, Scope& scope, Graph& graph) {
  const Variable& variable = scope.Declaration(input.variable);
  const Value value = graph.AddInput(input.name, InputType(variable, names, graph.constraints()));
  auto lod = std::make_shared<Levels>(Levels{.input = input.name, .graph = &graph});
  while (std::ssize(lod->ends) < variable.lod_level) lod->AddInputLevel();
  scope.Write(input.variable, {.value = value, .lod = std::move(lod)});
}

void AddOutput(const Port& output, const Scope& scope, Graph& graph) {
  const Binding& binding = scope.Read(output.variable);
  Require<UnsupportedError>(!lists::IsList(binding.value),
                            "output '{}': tensor arrays are not supported as outputs", output.name);
  graph.AddOutput({output.name, binding.value, binding.dropped_if_one});
  if (!binding.lod || !binding.shows_lod) return;
  for (const Value ends : binding.lod->ends) graph.AddOutput({output.name, ends, {}, Part::kLevel});
}

UserConverter<Site> ConverterFor(const Operation& operation, const Scope& scope) {
  for (const Slot& slot : operation.inputs) {
    for (const VariableId id : slot.variables) {
      if (const Binding* x = scope.Find(id); x == nullptr || !lists::IsList(x->value)) continue;
      Require<UnsupportedError>(ArrayConverters().HasBuiltIn(operation.type) &&
                                    (slot.name == "X" || slot.name == "Input"),
                                "a tensor array as input {} is not supported", slot.name);
      return ArrayConverters().at(operation.type, /*built_in_only=*/true);
    }
  }
  return Converters().at(operation.type, operation.built_in_only);
}

}  // namespace

void ConvertOperation(Operation& operation, Scope& scope, GraphBuilder& b) {
  const std::string origin = scope.Describe(operation);
  b.sizes().set_origin(origin);
  try {
    if (const StatementConverter convert = FindStatementConverter(operation.type)) {
      Statement statement = {operation, scope};
      convert(statement, b);
      return operation.attributes.RequireAllRead();
    }
    Site site(operation, scope, b);
    ConverterFor(operation, scope).convert(site, b);
    site.Finish();
  } catch (...) {
    RethrowWithContext(origin);
  }
}

void RequireConvertible(const Program& program) {
  RequireSupported(program.info.operators,
                   program.info.format == "pir" ? PirOperators() : Operators());
  RequireNestedBlocks(program);
  Require(!program.outputs.empty(),
          "the program fetches no outputs, so it was not saved for inference");
  for (const Port& input : program.inputs) {
    const Variable& variable = program.variables[input.variable];
    Require<UnsupportedError>(variable.dtype.has_value(),
                              "input '{}': only dense tensors of real numbers are supported",
                              input.name);
    Require<LimitError>(variable.lod_level <= kMaxLodLevels,
                        "input '{}' has {} levels of LoD, and the limit is {}", input.name,
                        variable.lod_level, kMaxLodLevels);
  }
}

Model Import(Program program, const std::vector<Tensor>& parameters) {
  Unfuse(program);
  Model model = {.info = program.info};
  GraphBuilder b(model.graph);
  Scope scope(program);
  for (size_t index = 0; index < parameters.size(); ++index) {
    CountParameters(parameters[index], model.info);
    scope.Write(program.parameters[index], {b.Constant(parameters[index])});
  }
  // A ProgramDesc has no operation that creates an array.
  for (VariableId id = 0; id < program.variables.size(); ++id) {
    if (program.variables[id].is_array) scope.Write(id, {lists::Of(b, {})});
  }
  SizeNames names;
  for (const Port& input : program.inputs) AddInput(input, names, scope, model.graph);
  for (Operation& operation : program.operations) ConvertOperation(operation, scope, b);
  for (const Port& output : program.outputs) AddOutput(output, scope, model.graph);
  model.graph.EraseUnused();
  return model;
}

std::vector<std::string> Operators() {
  std::vector<std::string> types;
  std::ranges::merge(Converters().Types(), StatementTypes(), std::back_inserter(types));
  return types;
}

}  // namespace proa::core::paddle
