#include "runtime/context.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "base/limits.h"
#include "base/processor.h"
#include "base/stopwatch.h"
#include "base/watch.h"

namespace proa::core {

std::vector<Size> PublicShape(const Dims& shape) {
  std::vector<Size> sizes;
  sizes.reserve(shape.size());
  for (const Dim& size : shape)
    sizes.push_back(size.constant() ? Size(size.offset()) : ToString(size));
  return sizes;
}

std::vector<StageInfo> StagesOf(const Plan& plan) {
  std::vector<StageInfo> stages;
  for (const Plan::Unit& unit : plan.units) {
    for (int64_t i = unit.stages.begin; i < unit.stages.end; ++i) {
      const Plan::Stage& own = plan.stages[i];
      stages.push_back({own.origin, own.kernel_name, own.description, PublicShape(own.shape),
                        i + 1 < unit.stages.end, own.on_device ? "cuda" : "cpu"});
    }
  }
  return stages;
}

Context::Context(const Plan& plan, ThreadPool* pool, size_t max_workspace)
    : plan_(&plan),
      workers_(pool),
      max_workspace_(max_workspace),
      queue_(plan.device ? plan.device->NewQueue(workers_) : nullptr),
      registers_(plan.size_program.initial_registers()),
      sizes_(plan.size_table.size()),
      views_(plan.operands.size()),
      addresses_(plan.buffers.size()),
      arenas_(plan.segments.size()),
      device_arenas_(plan.device ? plan.segments.size() : 0),
      stores_(plan.stores),
      results_(plan, queue_.get()),
      bytes_(plan.buffers.size()),
      offsets_(plan.buffers.size()) {
  // A constant's shape is listed with its first use, which a run may skip.
  for (size_t i = 0; i < sizes_.size(); ++i) sizes_[i] = registers_[plan.size_table[i]];
  for (const Plan::Stage& stage : plan.stages) {
    calls_.push_back({Views(stage.inputs), Views(stage.outputs), Sizes(stage.parameters), workers_,
                      queue_.get()});
  }
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    if (const auto& constant = plan.buffers[i].constant)
      addresses_[i] = proa::core::ViewOf(*constant).data;
  }
}

View Context::ViewOf(const Plan::Operand& operand) const {
  return {operand.buffer ? addresses_[*operand.buffer] : nullptr, operand.dtype,
          Sizes(operand.shape), operand.present};
}

int64_t Context::BytesOf(const Plan::Operand& operand) const {
  const int64_t bytes = CheckedSize(operand.dtype, Sizes(operand.shape)) *
                        static_cast<int64_t>(SizeOf(operand.dtype));
  RequireWithin(Limit::kTensorBytes, "a tensor needs", bytes, "bytes");
  return bytes;
}

size_t Context::MemoryBytes() const {
  size_t bytes = workers_.MemoryBytes();
  for (const Workspace& arena : arenas_) bytes += arena.capacity();
  for (const DeviceBuffer& arena : device_arenas_) bytes += arena.capacity();
  for (const Store& store : stores_) bytes += store.MemoryBytes();
  return bytes;
}

Tensors Context::Run(std::span<const View> inputs, std::vector<StageProfile>* profile,
                     const Destinations& destinations) {
  const ScopedFloatMode mode;
  workers_.StartRun(max_workspace_);
  results_.Start(destinations);
  for (size_t i = 0; i < inputs.size(); ++i) {
    addresses_[i] = inputs[i].data;
    for (size_t axis = 0; axis < inputs[i].rank(); ++axis) {
      if (const auto symbol = plan_->input_symbols[i][axis])
        registers_[*symbol] = inputs[i].shape[axis];
    }
  }
  for (Store& store : stores_) store.Reset();
  if (profile != nullptr) {
    profile->clear();
    for (StageInfo& stage : StagesOf(*plan_)) profile->push_back({std::move(stage)});
  }
  for (size_t i = 0; i < plan_->segments.size(); i = Leave(i)) {
    const Plan::Segment& segment = plan_->segments[i];
    ThrowIfCancelled();
    EvaluateSizes(segment);
    if (!plan_->batch || !RunInParts(*plan_->batch, profile)) {
      PlaceBuffers(i);
      PlaceOutputs(i);
      RunSegment(i, profile);
    }
    BindSymbols(segment);
  }
  std::vector<NamedTensor> outputs;
  outputs.reserve(plan_->outputs.size());
  for (const Plan::Output& output : plan_->outputs) {
    outputs.push_back({output.name, results_.Take(outputs.size(), ViewOf(output.operand))});
  }
  results_.Finish();
  return Tensors(std::move(outputs));
}

void Context::EvaluateSizes(const Plan::Segment& segment) {
  plan_->size_program.Run(segment.instructions, registers_);
  for (const auto& [constraint, actual, wanted] : segment.checks) {
    if (constraint.Holds(registers_[actual], registers_[wanted])) continue;
    Fail<InputError>("{}: {}", constraint.origin,
                     constraint.Violation(registers_[actual], registers_[wanted]));
  }
  for (int64_t i = segment.sizes.begin; i < segment.sizes.end; ++i) {
    sizes_[i] = registers_[plan_->size_table[i]];
  }
}

int64_t Context::LayOut(const Plan::Arena& arena) {
  std::ranges::transform(arena.buffers, bytes_.begin(),
                         [&](size_t buffer) { return BytesOf(plan_->buffers[buffer].first); });
  return arena.layout.Place(bytes_, offsets_);
}

void Context::PlaceArena(const Plan::Arena& arena, FunctionRef<std::byte*(size_t)> reserve) {
  if (arena.buffers.empty()) return;
  std::byte* memory = reserve(LayOut(arena));
  for (size_t i = 0; i < arena.buffers.size(); ++i)
    addresses_[arena.buffers[i]] = memory + offsets_[i];
}

void Context::PlaceBuffers(size_t segment) {
  PlaceArena(plan_->segments[segment].host_arena,
             [&](size_t bytes) { return workers_.Reserve(arenas_[segment], bytes); });
  PlaceArena(plan_->segments[segment].device_arena, [&](size_t bytes) {
    return device_arenas_[segment].Reserve(*queue_, workers_, bytes);
  });

  for (const auto& [operand, store, in_place] : plan_->segments[segment].stored) {
    const int64_t bytes = BytesOf(operand);
    addresses_[*operand.buffer] =
        in_place ? stores_[store].Current(workers_, bytes) : stores_[store].Spare(workers_, bytes);
  }
}

void Context::PlaceOutputs(size_t segment) {
  for (size_t i = 0; i < plan_->outputs.size(); ++i) {
    const Plan::Output& output = plan_->outputs[i];
    if (output.segment != segment || !output.operand.buffer) continue;
    const size_t buffer = *output.operand.buffer;
    addresses_[buffer] = results_.Place(i, BytesOf(plan_->buffers[buffer].first));
  }
}

void Context::RunSegment(size_t segment, std::vector<StageProfile>* profile) {
  const Range units = plan_->segments[segment].units;
  for (int64_t unit = units.begin; unit < units.end; ++unit)
    profile != nullptr ? ProfileUnit(unit, *profile) : RunUnit(unit, {});
}

bool Context::RunInParts(const SeparableBatch& batch, std::vector<StageProfile>* profile) {
  const Plan::Segment& segment = plan_->segments[0];
  const int64_t items = registers_[batch.symbol];
  if (items <= 1) return false;
  const int64_t part = batch.ItemsPerPart(items, LayOut(segment.host_arena), workers_.threads());
  if (part >= items) return false;
  const auto resize = [&](int64_t size) {
    registers_[batch.symbol] = size;
    EvaluateSizes(segment);
  };
  const auto move_buffers = [&](int direction) {
    for (const size_t i : plan_->batched_buffers) {
      addresses_[i] =
          static_cast<std::byte*>(addresses_[i]) + direction * BytesOf(plan_->buffers[i].first);
    }
  };
  PlaceOutputs(0);
  for (int64_t first = 0; first < items; first += part) {
    resize(std::min(part, items - first));
    PlaceBuffers(0);
    RunSegment(0, profile);
    move_buffers(1);
  }
  resize(items);
  move_buffers(-1);
  for (size_t i = 0; profile != nullptr && i < profile->size(); ++i) {
    if (batch.IsAxisOf(plan_->stages[i].shape)) (*profile)[i].stage.shape[0] = items;
  }
  return true;
}

void Context::RunUnit(size_t index, std::span<Share> shares) {
  const auto& [stages, schedule] = plan_->units[index];
  const Plan::Stage& last = plan_->stages[stages.end - 1];
  for (int64_t i = plan_->stages[stages.begin].inputs.begin; i < last.outputs.end; ++i) {
    views_[i] = ViewOf(plan_->operands[i]);
  }
  const auto calls = std::span(calls_).subspan(stages.begin, stages.size());
  if (!calls.back().HasWork()) return;
  if (queue_) queue_->set_place(index);
  try {
    ThrowIfCancelled();
    if (!schedule) return last.kernel->Run(calls[0]);
    // No memory has vouched for the sizes of the values within the unit.
    for (const Call& call : calls) CheckedSize(call.outputs[0].dtype, call.outputs[0].shape);
    schedule->Run(calls, shares);
  } catch (...) {
    RethrowWithContext(last.origin);
  }
}

void Context::ProfileUnit(size_t index, std::vector<StageProfile>& profile) {
  const Range stages = plan_->units[index].stages;
  std::vector<Share> shares(stages.size(), {std::numeric_limits<float>::min()});
  workers_.TakeMostTasks();
  if (queue_) queue_->Finish();
  const Stopwatch stopwatch(true);
  RunUnit(index, shares);
  if (queue_) queue_->Finish();
  const double seconds_per_share =
      stopwatch.Seconds() / std::transform_reduce(shares.begin(), shares.end(), 0.0, std::plus(),
                                                  std::mem_fn(&Share::time));
  const int64_t most_tasks = workers_.TakeMostTasks();
  for (int64_t i = stages.begin; i < stages.end; ++i) {
    const Plan::Stage& stage = plan_->stages[i];
    StageProfile& entry = profile[i];
    const Share& share = shares[i - stages.begin];
    entry.seconds += share.time * seconds_per_share;
    entry.tasks = share.tasks > 0 ? share.tasks : most_tasks;
    entry.flops += stage.op.Flops(calls_[i]);
    const ShapeSpan shape = calls_[i].outputs[0].shape;
    entry.stage.shape.assign(shape.begin(), shape.end());
    for (const View& view : Views({stage.inputs.begin, stage.outputs.end})) {
      if (view) entry.bytes += static_cast<double>(view.bytes());
    }
  }
}

void Context::BindSymbols(const Plan::Segment& segment) {
  const auto* values = ViewOf(segment.bound_from).as<int64_t>();
  for (const int symbol : segment.bound_symbols) {
    registers_[symbol] = std::clamp(*values++, -kMaxSignedSymbol, kMaxSignedSymbol);
  }
}

size_t Context::Leave(size_t segment) {
  const Plan::Segment& own = plan_->segments[segment];
  const View condition = ViewOf(own.condition);
  const Plan::Jump& jump = !condition || *condition.as<bool>() ? own.next : own.otherwise;
  const auto bind = [&](int symbol, int64_t size) {
    Require<LimitError>(size <= kMaxAxisSize, "a loop has gone beyond {} turns or elements",
                        kMaxAxisSize);
    registers_[symbol] = size;
  };
  if (jump.turn) bind(*jump.turn, jump.segment > segment ? 0 : registers_[*jump.turn] + 1);
  for (const Plan::Handover& handover : jump.handovers) {
    const View from = ViewOf(handover.from);
    for (size_t axis = 0; axis < from.rank(); ++axis) {
      if (const auto symbol = handover.symbols[axis]) bind(*symbol, from.shape[axis]);
    }
    if (handover.store) stores_[*handover.store].Receive(workers_, from);
  }
  // Only now, since one carried value may be the source of another.
  for (const Plan::Handover& handover : jump.handovers) {
    addresses_[handover.buffer] =
        handover.store ? stores_[*handover.store].Current(workers_) : ViewOf(handover.from).data;
  }
  return jump.segment;
}

}  // namespace proa::core
