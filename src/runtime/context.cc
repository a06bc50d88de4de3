#include "runtime/context.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/processor.h"
#include "base/stopwatch.h"

namespace proa::core {

std::vector<Size> PublicShape(const Dims& shape) {
  std::vector<Size> sizes;
  sizes.reserve(shape.size());
  for (const Dim& size : shape)
    sizes.push_back(size.constant() ? Size(size.offset()) : ToString(size));
  return sizes;
}

StageInfo InfoOf(const Plan& plan, size_t unit, int64_t stage) {
  const Plan::Stage& own = plan.stages[stage];
  return {own.origin, own.kernel_name, own.description, PublicShape(own.shape),
          stage + 1 < plan.units[unit].stages.end};
}

Context::Context(const Plan& plan, ThreadPool* pool)
    : plan_(&plan),
      workers_(pool),
      registers_(plan.size_program.initial_registers()),
      sizes_(plan.size_table.size()),
      views_(plan.operands.size()),
      addresses_(plan.buffers.size()),
      arenas_(plan.segments.size()),
      results_(plan.outputs.size()),
      result_memory_(plan.outputs.size()),
      bytes_(plan.buffers.size()),
      offsets_(plan.buffers.size()) {
  for (const Plan::Stage& stage : plan.stages) {
    calls_.push_back(
        {Views(stage.inputs), Views(stage.outputs), Sizes(stage.parameters), workers_});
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

size_t Context::MemoryBytes() const {
  size_t bytes = workers_.MemoryBytes();
  for (const Workspace& arena : arenas_) bytes += arena.capacity();
  return bytes;
}

Tensors Context::Run(std::span<const View> inputs, std::vector<StageProfile>* profile) {
  const ScopedFloatMode mode;
  for (size_t i = 0; i < inputs.size(); ++i) {
    addresses_[i] = inputs[i].data;
    for (size_t axis = 0; axis < inputs[i].rank(); ++axis) {
      if (const auto symbol = plan_->input_symbols[i][axis])
        registers_[*symbol] = inputs[i].shape[axis];
    }
  }
  for (size_t i = 0; i < plan_->segments.size(); ++i) {
    const Plan::Segment& segment = plan_->segments[i];
    EvaluateSizes(segment);
    PlaceBuffers(i);
    for (int64_t unit = segment.units.begin; unit < segment.units.end; ++unit) {
      profile != nullptr ? ProfileUnit(unit, *profile) : RunUnit(unit, {});
    }
    BindSymbols(segment);
  }
  std::vector<NamedTensor> outputs;
  outputs.reserve(results_.size());
  for (size_t i = 0; i < results_.size(); ++i) {
    outputs.push_back({plan_->outputs[i].name, TakeOutput(i)});
  }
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

void Context::PlaceBuffers(size_t segment) {
  const auto bytes_of = [&](size_t buffer) {
    const Plan::Operand& first = plan_->buffers[buffer].first;
    return CheckedSize(first.dtype, Sizes(first.shape)) * static_cast<int64_t>(SizeOf(first.dtype));
  };
  const std::vector<size_t>& buffers = plan_->segments[segment].arena_buffers;
  std::ranges::transform(buffers, bytes_.begin(), bytes_of);
  std::byte* arena =
      workers_.Reserve(arenas_[segment], plan_->segments[segment].layout.Place(bytes_, offsets_));
  for (size_t i = 0; i < buffers.size(); ++i) addresses_[buffers[i]] = arena + offsets_[i];

  for (size_t i = 0; i < results_.size(); ++i) {
    const Plan::Output& output = plan_->outputs[i];
    if (output.segment != segment || !output.operand.buffer) continue;
    results_[i] = result_memory_[i].Take(bytes_of(*output.operand.buffer));
    addresses_[*output.operand.buffer] = results_[i].get();
  }
}

void Context::RunUnit(size_t index, std::span<double> shares) {
  const auto& [stages, schedule] = plan_->units[index];
  const Plan::Stage& last = plan_->stages[stages.end - 1];
  for (int64_t i = plan_->stages[stages.begin].inputs.begin; i < last.outputs.end; ++i) {
    views_[i] = ViewOf(plan_->operands[i]);
  }
  const auto calls = std::span(calls_).subspan(stages.begin, stages.size());
  if (!calls.back().HasWork()) return;
  try {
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
  std::vector<double> shares(stages.size(), std::numeric_limits<float>::min());
  const Stopwatch stopwatch(true);
  RunUnit(index, shares);
  const double seconds_per_share = stopwatch.Seconds() / std::reduce(shares.begin(), shares.end());
  for (int64_t i = stages.begin; i < stages.end; ++i) {
    const Plan::Stage& stage = plan_->stages[i];
    StageProfile entry = {InfoOf(*plan_, index, i), shares[i - stages.begin] * seconds_per_share,
                          stage.op.Flops(calls_[i])};
    const ShapeSpan shape = calls_[i].outputs[0].shape;
    entry.stage.shape.assign(shape.begin(), shape.end());
    for (const View& view : Views({stage.inputs.begin, stage.outputs.end})) {
      if (view) entry.bytes += static_cast<double>(view.bytes());
    }
    profile.push_back(std::move(entry));
  }
}

void Context::BindSymbols(const Plan::Segment& segment) {
  const auto* values = ViewOf(segment.bound_from).as<int64_t>();
  for (const int symbol : segment.bound_symbols) {
    registers_[symbol] = std::clamp(*values++, -kMaxSignedSymbol, kMaxSignedSymbol);
  }
}

Tensor Context::TakeOutput(size_t index) {
  const Plan::Output& output = plan_->outputs[index];
  const View view = ViewOf(output.operand);
  Shape shape;
  shape.reserve(view.rank());
  for (int64_t axis = 0; axis < std::ssize(view.shape); ++axis) {
    if (view.shape[axis] != 1 || std::ranges::count(output.dropped_if_one, axis) == 0) {
      shape.push_back(view.shape[axis]);
    }
  }
  if (!output.segment) return Tensor(TensorView(view.data, view.dtype, std::move(shape)));
  return {view.dtype, std::move(shape), std::move(results_[index])};
}

}  // namespace proa::core
