#include "runtime/plan.h"

#include <algorithm>
#include <unordered_map>

#include "ops/control.h"
#include "ops/layers.h"
#include "ops/movement.h"
#include "ops/sizes.h"
#include "runtime/updates.h"

namespace proa::core {
namespace {

/// Only the proportions of buffers matter to the layout, and those hardly depend on this.
constexpr int64_t kTypicalSize = 64;

std::string Description(const Node& node) {
  std::string text = node.op.Describe();
  if (node.op.As<Linear>() || node.op.As<Conv>() || node.op.As<ConvTranspose>()) {
    if (node.Optional(kLayerGate)) text += " gated";
    if (node.Optional(kLayerResidual)) text += " residual";
  }
  return text;
}

class Planner {
 public:
  explicit Planner(const Graph& graph)
      : graph_(&graph),
        plan_{.size_program = SizeProgram(graph.constraints().symbols().size())},
        segment_of_symbol_(graph.constraints().symbols().size()) {
    for (const Symbol& symbol : graph.constraints().symbols()) {
      typical_symbols_.push_back(symbol.declared.value_or(kTypicalSize));
    }
  }

  Plan Finish(Lowering lowering) && {
    RequireWellNested(*graph_);
    in_place_ = FindInPlaceUpdates(lowering);
    AssignConstraintsToSegments();
    OpenSegment();
    for (const GraphInput& input : graph_->inputs()) AddInput(input.value);
    for (LoweredUnit& unit : lowering) AddUnit(std::move(unit));
    for (const GraphOutput& output : graph_->outputs()) AddOutput(output);
    CloseSegment();
    LayOutArenas();
    return std::move(plan_);
  }

 private:
  /// What is known of a buffer that a stage writes.
  struct Temporary {
    size_t segment;
    ArenaLayout::Buffer use;
  };

  /// A loop or branch whose end is still to come.
  struct Open {
    const Node* start;
    /// The segment that ends at `start`.
    size_t entry;
    /// For a branch, the last segment of its first arm, and what that passes on.
    size_t last_of_then = 0;
    std::vector<Plan::Operand> passed = {};
  };

  /// Each constraint is checked as soon as its symbols are bound, and its branch is taken.
  void AssignConstraintsToSegments() {
    std::unordered_map<Region, size_t> certain_from = {{0, 0}};
    size_t segment = 0;
    Region region = 0;
    for (const Node& node : graph_->nodes()) {
      const auto* boundary = node.op.As<Boundary>();
      if (boundary == nullptr && node.op.As<BindSizes>() == nullptr) continue;
      ++segment;
      for (const int symbol : SymbolsBoundBy(node)) segment_of_symbol_[symbol] = segment;
      const bool is_loop = boundary != nullptr && boundary->kind == Boundary::Kind::kLoop;
      certain_from.emplace(node.region, is_loop ? certain_from.at(region) : segment);
      region = node.region;
    }
    constraints_.resize(segment + 1);
    for (const Constraint& constraint : graph_->constraints().all()) {
      Require(certain_from.contains(constraint.region), "{}: a constraint lies in no region",
              constraint.origin);
      size_t earliest = certain_from.at(constraint.region);
      for (const Dim* side : {&constraint.actual, &constraint.wanted}) {
        for (const int symbol : SymbolsOf(*side)) {
          earliest = std::max(earliest, segment_of_symbol_[symbol]);
        }
      }
      constraints_[earliest].push_back(&constraint);
    }
  }

  void OpenSegment() {
    Plan::Segment segment = {.instructions = {plan_.size_program.instructions()},
                             .sizes = {std::ssize(plan_.size_table)},
                             .units = {std::ssize(plan_.units)}};
    segment.next.segment = plan_.segments.size() + 1;
    for (const Constraint* constraint : constraints_[plan_.segments.size()]) {
      segment.checks.push_back({*constraint, plan_.size_program.Compile(constraint->actual),
                                plan_.size_program.Compile(constraint->wanted)});
    }
    plan_.segments.push_back(std::move(segment));
  }

  void CloseSegment() {
    Plan::Segment& segment = plan_.segments.back();
    segment.instructions.end = plan_.size_program.instructions();
    segment.sizes.end = std::ssize(plan_.size_table);
    segment.units.end = std::ssize(plan_.units);
  }

  Range AddSizes(const Dims& sizes) {
    const int64_t begin = std::ssize(plan_.size_table);
    for (const Dim& size : sizes) plan_.size_table.push_back(plan_.size_program.Compile(size));
    return {begin, std::ssize(plan_.size_table)};
  }

  Plan::Operand Describe(Value value, std::optional<size_t> buffer) {
    return {value.dtype(), AddSizes(value.shape()), buffer, true};
  }

  Plan::Operand NewBuffer(Value value) {
    const Plan::Operand operand = operands_[value] = Describe(value, plan_.buffers.size());
    plan_.buffers.push_back({operand});
    temporaries_.emplace_back();
    return operand;
  }

  /// The operand for a value that the next stage reads.
  Plan::Operand Read(Value value) {
    if (!value) return {};
    if (!operands_.contains(value)) {
      NewBuffer(value);
      plan_.buffers.back().constant = *value.constant();
    }
    const Plan::Operand& operand = operands_.at(value);
    if (!operand.buffer) return operand;
    if (auto& temporary = temporaries_[*operand.buffer]) {
      temporary->use.lifetime.end = std::ssize(plan_.units) + 1;
    }
    return operand;
  }

  void Write(Value value) {
    NewBuffer(value);
    auto bytes = static_cast<double>(SizeOf(value.dtype()));
    for (const Dim& size : value.shape()) {
      bytes *= static_cast<double>(std::max<int64_t>(Evaluate(size, typical_symbols_), 1));
    }
    const int64_t unit = std::ssize(plan_.units);
    temporaries_.back() = {plan_.segments.size() - 1, {{unit, unit + 1}, bytes}};
  }

  void Update(Value value, Value overwritten) {
    const size_t buffer = operands_.at(overwritten).buffer.value();
    operands_[value] = Describe(value, buffer);
    plan_.segments.back().stored.push_back({operands_[value], stores_.at(buffer), true});
  }

  void AddInput(Value input) {
    NewBuffer(input);
    auto& symbols = plan_.input_symbols.emplace_back();
    for (const Dim& size : input.shape()) symbols.push_back(SymbolOfInputSize(size));
  }

  void AddUnit(LoweredUnit unit) {
    const Node& node = *unit.nodes.back().node;
    if (node.op.As<Reshape>() != nullptr) {
      operands_[node.outputs[0]] = Describe(node.outputs[0], Read(node.inputs[0]).buffer);
    } else if (const auto* boundary = node.op.As<Boundary>()) {
      Cross(node, *boundary);
    } else if (node.op.As<BindSizes>() != nullptr) {
      Plan::Segment& segment = plan_.segments.back();
      segment.bound_from = Read(node.inputs[0]);
      segment.bound_symbols = SymbolsBoundBy(node);
      CloseSegment();
      OpenSegment();
    } else {
      const int64_t first = std::ssize(plan_.stages);
      for (LoweredNode& lowered : unit.nodes) {
        AddStage(*lowered.node, std::move(lowered.choice), /*is_inner=*/lowered.node != &node);
      }
      plan_.units.push_back({{first, std::ssize(plan_.stages)}, std::move(unit.schedule)});
    }
  }

  /// Ends a segment at a boundary, and links the segments that a run may go between there.
  void Cross(const Node& node, const Boundary& boundary) {
    const size_t before = plan_.segments.size() - 1;
    std::vector<Plan::Operand> passed;
    for (const Value input : node.inputs) passed.push_back(Read(input));
    if (boundary.has_condition()) {
      plan_.segments[before].condition = passed.front();
      passed.erase(passed.begin());
    }
    CloseSegment();
    if (boundary.closes()) {
      plan_.size_program.ForgetSince(plan_.segments[open_.back().entry].instructions.end);
    } else {
      open_.push_back({&node, before});
    }
    OpenSegment();
    for (const Value output : node.outputs) NewBuffer(output);

    Open& open = open_.back();
    Plan::Segment& segment = plan_.segments[before];
    switch (boundary.kind) {
      case Boundary::Kind::kIf: break;
      case Boundary::Kind::kElse:
        plan_.segments[open.entry].otherwise.segment = before + 1;
        open.last_of_then = before;
        open.passed = std::move(passed);
        break;
      case Boundary::Kind::kEndIf:
        plan_.segments[open.last_of_then].next = JumpTo(before + 1, node, open.passed);
        segment.next = JumpTo(before + 1, node, passed);
        break;
      case Boundary::Kind::kLoop:
        for (const Value carried : node.outputs) {
          if (!carried.users().empty()) stores_[*operands_.at(carried).buffer] = plan_.stores++;
        }
        segment.next = JumpTo(before + 1, node, passed);
        break;
      case Boundary::Kind::kEndLoop:
        segment.next = JumpTo(open.entry + 1, *open.start, passed);
        segment.otherwise = JumpTo(before + 1, node, passed);
        WriteIntoStores(segment.next);
        break;
    }
    if (!boundary.opens()) open_.pop_back();
  }

  /// A jump to the segment after `target`, whose outputs take the passed values.
  Plan::Jump JumpTo(size_t segment, const Node& target, const std::vector<Plan::Operand>& passed) {
    const Boundary& boundary = *target.op.As<Boundary>();
    const std::vector<int> symbols = SymbolsBoundBy(target);
    auto symbol = symbols.begin();
    Plan::Jump jump = {segment};
    for (size_t i = 0; i < passed.size(); ++i) {
      Plan::Handover handover = {passed[i], operands_.at(target.outputs[i]).buffer.value(), {}, {}};
      for (const Dim& size : boundary.passed[i].shape) {
        handover.symbols.push_back(size == kVaries ? std::optional(*symbol++) : std::nullopt);
      }
      if (stores_.contains(handover.buffer)) handover.store = stores_.at(handover.buffer);
      jump.handovers.push_back(std::move(handover));
    }
    if (boundary.kind == Boundary::Kind::kLoop) jump.turn = *symbol;
    return jump;
  }

  /// Has the stages that compute a loop's next values put them where the next turn reads them.
  void WriteIntoStores(const Plan::Jump& repeat) {
    for (const Plan::Handover& handover : repeat.handovers) {
      const size_t buffer = handover.from.buffer.value();
      std::optional<Temporary>& temporary = temporaries_[buffer];
      if (!handover.store || !temporary || temporary->segment < repeat.segment) continue;
      plan_.segments[temporary->segment].stored.push_back(
          {plan_.buffers[buffer].first, *handover.store, false});
      temporary.reset();
    }
  }

  void AddStage(const Node& node, KernelRegistry::Choice choice, bool is_inner) {
    auto& [name, kernel] = choice;
    const int64_t first_input = std::ssize(plan_.operands);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value input = node.inputs[i];
      plan_.operands.push_back(input && kernel->HasPacked(i) ? Describe(input, std::nullopt)
                                                             : Read(input));
    }
    const int64_t first_output = std::ssize(plan_.operands);
    for (const Value output : node.outputs) {
      if (is_inner) {
        operands_[output] = Describe(output, std::nullopt);
      } else if (in_place_.contains(&node) && output == node.outputs[0]) {
        Update(output, node.inputs[0]);
      } else {
        Write(output);
      }
      plan_.operands.push_back(operands_.at(output));
    }
    plan_.stages.push_back({.op = node.op,
                            .origin = node.origin,
                            .description = Description(node),
                            .kernel_name = std::move(name),
                            .kernel = std::move(kernel),
                            .inputs = {first_input, first_output},
                            .outputs = {first_output, std::ssize(plan_.operands)},
                            .parameters = AddSizes(node.op.Parameters()),
                            .shape = node.outputs[0].shape()});
  }

  void AddOutput(const GraphOutput& output) {
    const Plan::Operand operand = Read(output.value);
    const auto temporary = std::exchange(temporaries_[operand.buffer.value()], std::nullopt);
    plan_.outputs.push_back({output.name, operand, output.dropped_if_one,
                             temporary ? std::optional(temporary->segment) : std::nullopt});
  }

  void LayOutArenas() {
    std::vector<std::vector<ArenaLayout::Buffer>> uses(plan_.segments.size());
    for (size_t buffer = 0; buffer < temporaries_.size(); ++buffer) {
      if (const auto& temporary = temporaries_[buffer]) {
        plan_.segments[temporary->segment].arena_buffers.push_back(buffer);
        uses[temporary->segment].push_back(temporary->use);
      }
    }
    for (size_t i = 0; i < uses.size(); ++i) plan_.segments[i].layout = ArenaLayout(uses[i]);
  }

  const Graph* graph_;
  Plan plan_;
  std::vector<size_t> segment_of_symbol_;
  std::vector<int64_t> typical_symbols_;
  /// By segment.
  std::vector<std::vector<const Constraint*>> constraints_;
  std::unordered_map<Value, Plan::Operand, Value::Hash> operands_;
  /// By buffer. Empty for those outside the arena.
  std::vector<std::optional<Temporary>> temporaries_;
  /// The innermost last.
  std::vector<Open> open_;
  std::unordered_set<const Node*> in_place_;
  /// By buffer.
  std::unordered_map<size_t, size_t> stores_;
};

}  // namespace

std::optional<int> SymbolOfInputSize(const Dim& size) {
  return size.constant() ? std::nullopt : std::optional(SymbolsOf(size)[0]);
}

Plan MakePlan(const Graph& graph, Lowering lowering) {
  return Planner(graph).Finish(std::move(lowering));
}

}  // namespace proa::core
