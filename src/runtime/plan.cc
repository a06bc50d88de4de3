#include "runtime/plan.h"

#include <algorithm>
#include <unordered_map>

#include "ops/control.h"
#include "ops/integers.h"
#include "ops/movement.h"
#include "ops/sizes.h"
#include "runtime/transfer.h"
#include "runtime/updates.h"

namespace proa::core {
namespace {

std::string Description(const Node& node) {
  std::string text = node.op.Describe();
  const bool is_layer = node.op.As<Linear>() || node.op.As<Conv>() || node.op.As<ConvTranspose>() ||
                        node.op.As<IntegerLayer>();
  if (node.op.As<Linear>() && node.Optional(kLayerGate)) text += " gated";
  if (is_layer && node.Optional(kLayerResidual)) text += " residual";
  return text;
}

class Planner {
 public:
  Planner(const Graph& graph, std::shared_ptr<const Device> device)
      : graph_(&graph),
        plan_{.size_program = SizeProgram(graph.constraints().symbols().size()),
              .device = std::move(device)},
        segment_of_symbol_(graph.constraints().symbols().size()) {}

  Plan Finish(Lowering lowering) && {
    RequireWellNested(*graph_);
    in_place_ = FindInPlaceUpdates(lowering);
    if (plan_.device) NoteReaders(lowering);
    AssignConstraintsToSegments();
    OpenSegment();
    for (const GraphInput& input : graph_->inputs()) AddInput(input.value);
    for (const GraphInput& input : graph_->inputs()) ShareAcross(input.value, input.name);
    for (LoweredUnit& unit : lowering) {
      const Node& last = *unit.nodes.back().node;
      AddUnit(std::move(unit));
      for (const Value output : last.outputs) ShareAcross(output, last.origin);
    }
    for (const GraphOutput& output : graph_->outputs()) AddOutput(output);
    CloseSegment();
    LayOutArenas();
    if (!plan_.device && plan_.segments.size() == 1) FindBatch();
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

  void FindBatch() {
    const std::optional<SeparableBatch> batch = plan_.batch = SeparableBatch::Of(*graph_);
    if (!batch) return;
    for (size_t i = 0; i < graph_->inputs().size(); ++i) {
      if (batch->IsAxisOf(graph_->inputs()[i].value.shape())) plan_.batched_buffers.push_back(i);
    }
    for (size_t i = 0; i < plan_.outputs.size(); ++i) {
      const std::optional<size_t> buffer = plan_.outputs[i].operand.buffer;
      if (buffer && plan_.outputs[i].segment && batch->IsAxisOf(graph_->outputs()[i].value.shape()))
        plan_.batched_buffers.push_back(*buffer);
    }
  }

  void NoteReaders(const Lowering& lowering) {
    for (const LoweredUnit& unit : lowering) {
      for (const LoweredNode& lowered : unit.nodes) {
        const Values& inputs = lowered.node->inputs;
        for (size_t i = 0; i < inputs.size(); ++i)
          (lowered.ReadsOnDevice(i) ? read_on_device_ : read_on_host_).insert(inputs[i]);
      }
    }
  }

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

  Plan::Operand NewBuffer(Value value, bool on_device = false) {
    const Plan::Operand operand = Describe(value, plan_.buffers.size());
    (operands_.contains(value) ? copies_ : operands_)[value] = operand;
    plan_.buffers.push_back({operand, on_device});
    temporaries_.emplace_back();
    return operand;
  }

  bool LiesOnDevice(Value value) const {
    const std::optional<size_t> buffer = operands_.at(value).buffer;
    return buffer && plan_.buffers[*buffer].on_device;
  }

  /// The operand for a value that the next stage reads.
  Plan::Operand Read(Value value, bool on_device = false) {
    if (!value) return {};
    if (!operands_.contains(value)) {
      NewBuffer(value);
      plan_.buffers.back().constant = *value.constant();
    }
    Plan::Operand operand = operands_.at(value);
    if (!operand.buffer) return operand;
    if (LiesOnDevice(value) != on_device) {
      if (!copies_.contains(value)) UploadConstant(value);
      operand = copies_.at(value);
    }
    if (auto& temporary = temporaries_[*operand.buffer]) {
      temporary->use.lifetime.end = std::ssize(plan_.units) + 1;
    }
    return operand;
  }

  void UploadConstant(Value value) {
    const Tensor& tensor = *value.constant();
    NewBuffer(value, /*on_device=*/true);
    plan_.buffers.back().constant.emplace(tensor.dtype(), tensor.shape(),
                                          plan_.device->Uploaded(ViewOf(tensor)),
                                          plan_.device->number());
  }

  Plan::Operand Write(Value value, bool on_device) {
    const Plan::Operand operand = NewBuffer(value, on_device);
    const int64_t unit = std::ssize(plan_.units);
    temporaries_.back() = {plan_.segments.size() - 1,
                           {{unit, unit + 1}, TypicalBytes(*graph_, value)}};
    return operand;
  }

  /// Adds a stage that copies a value to the other side, if that reads it.
  void ShareAcross(Value value, const std::string& origin) {
    const bool uploads = !LiesOnDevice(value);
    if (!(uploads ? read_on_device_ : read_on_host_).contains(value)) return;
    const int64_t first = std::ssize(plan_.operands);
    plan_.operands.insert(plan_.operands.end(), {Read(value, !uploads), Write(value, uploads)});
    const Op op = Transfer{uploads};
    plan_.stages.push_back({.op = op,
                            .origin = origin,
                            .description = op.Describe(),
                            .kernel_name = uploads ? "upload" : "download",
                            .kernel = ReferenceKernelOf(op),
                            .inputs = {first, first + 1},
                            .outputs = {first + 1, first + 2},
                            .shape = value.shape(),
                            .on_device = true});
    plan_.units.push_back({{std::ssize(plan_.stages) - 1, std::ssize(plan_.stages)}, nullptr});
  }

  void Update(Value value, Value overwritten) {
    const size_t buffer = operands_.at(overwritten).buffer.value();
    operands_[value] = Describe(value, buffer);
    plan_.segments.back().stored.push_back({operands_[value], stores_.at(buffer), true});
  }

  void AddInput(Value input) {
    NewBuffer(input, read_on_device_.contains(input) && !read_on_host_.contains(input));
    auto& symbols = plan_.input_symbols.emplace_back();
    for (const Dim& size : input.shape()) symbols.push_back(SymbolOfInputSize(size));
  }

  void AddUnit(LoweredUnit unit) {
    const Node& node = *unit.nodes.back().node;
    if (node.op.As<Reshape>() != nullptr) {
      const Plan::Operand source = Read(node.inputs[0], unit.nodes.back().on_device);
      operands_[node.outputs[0]] = Describe(node.outputs[0], source.buffer);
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
        AddStage(lowered, /*is_inner=*/lowered.node != &node);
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

  void AddStage(LoweredNode& lowered, bool is_inner) {
    const Node& node = *lowered.node;
    auto& [name, kernel] = lowered.choice;
    const int64_t first_input = std::ssize(plan_.operands);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value input = node.inputs[i];
      plan_.operands.push_back(input && kernel->HasPacked(i)
                                   ? Describe(input, std::nullopt)
                                   : Read(input, lowered.ReadsOnDevice(i)));
    }
    const int64_t first_output = std::ssize(plan_.operands);
    for (const Value output : node.outputs) {
      if (is_inner) {
        operands_[output] = Describe(output, std::nullopt);
      } else if (!lowered.on_device && in_place_.contains(&node) && output == node.outputs[0]) {
        Update(output, node.inputs[0]);
      } else {
        Write(output, lowered.on_device);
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
                            .shape = node.outputs[0].shape(),
                            .on_device = lowered.on_device});
  }

  void AddOutput(const GraphOutput& output) {
    const bool is_level = output.part == Part::kLevel;
    if (is_level && !plan_.outputs.empty()) plan_.outputs.back().is_ragged = true;
    const Plan::Operand operand =
        Read(output.value, operands_.contains(output.value) && LiesOnDevice(output.value));
    const auto temporary = std::exchange(temporaries_[operand.buffer.value()], std::nullopt);
    plan_.outputs.push_back({output.name, operand, output.dropped_if_one,
                             temporary ? std::optional(temporary->segment) : std::nullopt,
                             is_level});
  }

  void LayOutArenas() {
    for (size_t buffer = 0; buffer < temporaries_.size(); ++buffer) {
      if (!temporaries_[buffer]) continue;
      Plan::Segment& segment = plan_.segments[temporaries_[buffer]->segment];
      (plan_.buffers[buffer].on_device ? segment.device_arena : segment.host_arena)
          .buffers.push_back(buffer);
    }
    for (Plan::Segment& segment : plan_.segments) {
      for (Plan::Arena* arena : {&segment.host_arena, &segment.device_arena}) {
        std::vector<ArenaLayout::Buffer> uses;
        for (const size_t buffer : arena->buffers) uses.push_back(temporaries_[buffer]->use);
        arena->layout = ArenaLayout(uses);
      }
    }
  }

  const Graph* graph_;
  Plan plan_;
  std::vector<size_t> segment_of_symbol_;
  /// By segment.
  std::vector<std::vector<const Constraint*>> constraints_;
  std::unordered_map<Value, Plan::Operand, Value::Hash> operands_;
  /// For the values that lie on both sides, the second.
  std::unordered_map<Value, Plan::Operand, Value::Hash> copies_;
  std::unordered_set<Value, Value::Hash> read_on_host_;
  std::unordered_set<Value, Value::Hash> read_on_device_;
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

Plan MakePlan(const Graph& graph, Lowering lowering, std::shared_ptr<const Device> device) {
  return Planner(graph, std::move(device)).Finish(std::move(lowering));
}

}  // namespace proa::core
