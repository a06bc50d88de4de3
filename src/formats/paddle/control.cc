#include "formats/paddle/control.h"

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "formats/idioms.h"
#include "formats/paddle/import.h"
#include "ops/flow.h"
#include "ops/lists.h"

namespace proa::core::paddle {
namespace {

using Variables = std::vector<VariableId>;

/// The numbers of the blocks that an operation runs. Only PIR gives a branch an `else_block`.
std::vector<int64_t> BlocksOf(const Operation& operation) {
  if (!operation.attributes.Has("sub_block")) return {};
  Attributes attributes = operation.attributes;
  std::vector<int64_t> blocks = {attributes.Int("sub_block")};
  if (attributes.Has("else_block")) blocks.push_back(attributes.Int("else_block"));
  return blocks;
}

/// Adds the variables that a block writes to `own` if it declares them, and else to `outer`.
void CollectWrites(const Program& program, size_t block, std::set<VariableId>& own,
                   std::set<VariableId>& outer) {
  std::set<VariableId> written;
  for (const Operation& operation : program.sub_blocks[block - 1]) {
    const std::vector<int64_t> inner_blocks = BlocksOf(operation);
    for (const int64_t inner : inner_blocks) CollectWrites(program, inner, own, written);
    if (!inner_blocks.empty()) continue;
    for (const Slot& slot : operation.outputs) {
      written.insert(slot.variables.begin(), slot.variables.end());
    }
  }
  for (const VariableId id : written)
    (program.variables[id].block == block ? own : outer).insert(id);
}

/// Makes an operation's blocks into functions of the outer variables that they write: its state.
class Blocks {
 public:
  /// The operation itself may set `parameters` for its block.
  Blocks(const Statement& op, GraphBuilder& b, Variables parameters = {})
      : op_(op), b_(b), numbers_(BlocksOf(op.operation)), parameters_(std::move(parameters)) {
    Require(!numbers_.empty(), "attribute sub_block is missing");
    op.operation.attributes.Ignore(
        {"sub_block", "else_block", "is_test", "skip_eager_deletion_vars"});
    std::set<VariableId> own;
    std::set<VariableId> outer;
    for (const int64_t number : numbers_) CollectWrites(op.scope.program(), number, own, outer);
    state_.assign(outer.begin(), outer.end());
    own.merge(outer);
    own.insert(parameters_.begin(), parameters_.end());
    for (const VariableId id : own) {
      const Binding* binding = op.scope.Find(id);
      saved_.emplace_back(id, binding != nullptr ? *binding : Binding());
    }
    initial_ = State();
  }

  const Values& initial() const { return initial_; }

  /// The state after the first block or the second. Where there is none, it stays as it is.
  Values Convert(size_t which, const Values& state, const Values& arguments = {}) {
    if (which >= numbers_.size()) return state;
    Commit(state);
    for (size_t i = 0; i < arguments.size(); ++i) op_.scope.Write(parameters_[i], {arguments[i]});
    // Converting an operation uses up its attributes. The scope refers to the copies.
    operations_ = op_.scope.program().sub_blocks[numbers_[which] - 1];
    for (Operation& operation : operations_) ConvertOperation(operation, op_.scope, b_);
    return State();
  }

  /// Leaves the scope as it was before any block, but for the state.
  void Commit(const Values& state) {
    for (const auto& [id, binding] : saved_) op_.scope.Write(id, binding);
    for (size_t i = 0; i < state.size(); ++i) {
      if (state[i] != initial_[i]) op_.scope.Write(state_[i], {state[i]});
    }
  }

 private:
  Values State() const {
    Values values;
    for (const VariableId id : state_) values.push_back(op_.ValueOf(b_, id));
    return values;
  }

  const Statement& op_;
  GraphBuilder& b_;
  std::vector<int64_t> numbers_;
  Variables parameters_;
  Variables state_;
  Values initial_;
  std::vector<std::pair<VariableId, Binding>> saved_;
  std::vector<Operation> operations_;
};

void ConvertWhile(Statement& op, GraphBuilder& b) {
  Blocks blocks(op, b);
  const VariableId condition = op.Input("Condition");
  blocks.Commit(BuildLoop(b, op.scope.Read(condition).value, blocks.initial(),
                          [&](const Dim&, const Values& carried) {
                            Values next = blocks.Convert(0, carried);
                            return TurnResult{op.scope.Read(condition).value, std::move(next)};
                          }));
}

void ConvertConditionalBlock(Statement& op, GraphBuilder& b) {
  Value condition;
  if (op.operation.attributes.Flag("is_scalar_condition")) {
    condition = op.scope.Read(op.Input("Cond")).value;
  } else {
    Dim fewest = 1;
    for (const VariableId id : op.Inputs("Input")) {
      fewest = Min(fewest, Product(op.Tensor(b, id).shape()));
    }
    condition = IsBelow(b, 0, fewest);
  }
  Blocks blocks(op, b);
  blocks.Commit(BuildBranch(
      b, condition, [&](bool taken) { return blocks.Convert(taken ? 0 : 1, blocks.initial()); }));
}

/// The variables that an attribute names.
Variables Named(Statement& op, std::string_view attribute) {
  const std::vector<Variable>& all = op.scope.program().variables;
  Variables ids;
  for (const std::string& name : op.operation.attributes.Texts(attribute)) {
    const auto found = std::ranges::find(all, name, &Variable::name);
    Require(found != all.end(), "there is no variable '{}'", name);
    ids.push_back(found - all.begin());
  }
  return ids;
}

Variables Both(Variables first, const Variables& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Within the block, the names of the inputs and outputs stand for their rows at one step.
void ConvertRecurrent(Statement& op, GraphBuilder& b) {
  op.operation.attributes.Ignore({"has_states", "is_train"});
  const bool reverse = op.operation.attributes.Flag("reverse");
  const auto in_order = [&](Value x) { return reverse ? compose::Flipped(b, x, 0) : x; };
  const auto values_of = [&](const Variables& ids) {
    Values values;
    for (const VariableId id : ids) values.push_back(op.Tensor(b, id));
    return values;
  };
  const Values initial = values_of(op.Inputs("initial_states"));
  const Variables previous = Named(op, "ex_states");
  const Variables next = Named(op, "states");
  Require(previous.size() == initial.size() && next.size() == initial.size(),
          "it has {} initial states, {} ex_states and {} states", initial.size(), previous.size(),
          next.size());
  Values sequences = values_of(op.Inputs("inputs"));
  std::ranges::transform(sequences, sequences.begin(), in_order);

  Blocks blocks(op, b, Both(previous, op.Inputs("inputs")));
  const Variables results = Both(next, op.Outputs("outputs"));
  const Values last =
      BuildScan(b, initial, sequences, results.size(), [&](const Values& arguments) {
        blocks.Convert(0, blocks.initial(), arguments);
        return values_of(results);
      });
  blocks.Commit(blocks.initial());
  for (size_t i = next.size(); i < results.size(); ++i) {
    op.scope.Write(results[i], {in_order(lists::Stacked(b, last[i], 0))});
  }
}

/// PIR has just two choices, of which the second is Y.
void ConvertSelectInput(Statement& op, GraphBuilder& b) {
  const Value mask = op.Tensor(b, op.Input("Mask"));
  const Variables choices = Both(op.Inputs("X"), op.Inputs("Y"));
  Require(!choices.empty(), "input X is missing");
  Value chosen = op.ValueOf(b, choices[0]);
  for (size_t i = 1; i < choices.size(); ++i) {
    if (op.ValueOf(b, choices[i]) == chosen) continue;
    const Value matches = compose::Compared(b, Compare::Fn::kEqual, mask, static_cast<double>(i));
    chosen = BuildBranch(b, matches, [&](bool taken) {
      return Values{taken ? op.ValueOf(b, choices[i]) : chosen};
    })[0];
  }
  op.scope.Write(op.Output(), {chosen});
}

/// In a ProgramDesc the array is not among the operands.
void ConvertWriteToArray(Statement& op, GraphBuilder& b) {
  const Value array =
      op.scope.Read(op.Inputs("Array").empty() ? op.Output() : op.Input("Array")).value;
  const Dim position = b.ToSizes(compose::Reshaped(b, op.Tensor(b, op.Input("I")), {}))[0];
  op.scope.Write(op.Output(), {lists::Replaced(b, array, position, op.Tensor(b, op.Input("X")))});
}

constexpr Converter<Statement> kConverters[] = {
    {"conditional_block", ConvertConditionalBlock},
    {"conditional_block_infer", ConvertConditionalBlock},
    {"recurrent", ConvertRecurrent},
    {"select_input", ConvertSelectInput},
    {"while", ConvertWhile},
    {"write_to_array", ConvertWriteToArray},
};

const Variables& VariablesIn(const std::vector<Slot>& slots, std::string_view name) {
  static const Variables kNone;
  const auto slot = std::ranges::find(slots, name, &Slot::name);
  return slot != slots.end() ? slot->variables : kNone;
}

VariableId Sole(const Variables& variables, std::string_view slot) {
  Require(variables.size() == 1, "{} must be one variable, not {}", slot, variables.size());
  return variables[0];
}

}  // namespace

const Variables& Statement::Inputs(std::string_view slot) const {
  return VariablesIn(operation.inputs, slot);
}

VariableId Statement::Input(std::string_view slot) const { return Sole(Inputs(slot), slot); }

const Variables& Statement::Outputs(std::string_view slot) const {
  return VariablesIn(operation.outputs, slot);
}

VariableId Statement::Output() const { return Sole(Outputs("Out"), "Out"); }

Value Statement::Tensor(GraphBuilder& b, VariableId id) const {
  Require(!lists::IsList(scope.Read(id).value), "'{}' must be a tensor, but is an array",
          scope.Declaration(id).name);
  return ValueOf(b, id);
}

Value Statement::ValueOf(GraphBuilder& b, VariableId id) const {
  const Binding* binding = scope.Find(id);
  if (binding == nullptr) return {};
  if (binding->dropped_if_one.empty()) return binding->value;
  return compose::Squeeze(b, binding->value, binding->dropped_if_one);
}

StatementConverter FindStatementConverter(std::string_view type) {
  const auto* found = std::ranges::find(kConverters, type, &Converter<Statement>::type);
  return found != std::end(kConverters) ? found->convert : nullptr;
}

std::vector<std::string> StatementTypes() {
  std::vector<std::string> types;
  for (const Converter<Statement>& converter : kConverters) types.emplace_back(converter.type);
  return types;
}

void RequireNestedBlocks(const Program& program) {
  // 0 for a block that no operation has claimed, and for the main one.
  std::vector<int> depths(1 + program.sub_blocks.size());
  for (int64_t block = 0; block < std::ssize(depths); ++block) {
    for (const Operation& op : block == 0 ? program.operations : program.sub_blocks[block - 1]) {
      for (const int64_t inner : BlocksOf(op)) {
        Require(inner > block && inner < std::ssize(depths) && depths[inner] == 0,
                "the file is damaged: a {} in block {} cannot run block {}", op.type, block, inner);
        depths[inner] = depths[block] + 1;
        RequireWithin(Limit::kDepth, "blocks are nested", depths[inner], "deep");
      }
    }
  }
}

}  // namespace proa::core::paddle
