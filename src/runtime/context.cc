#include "runtime/context.h"

#include <algorithm>
#include <chrono>

#include "base/processor.h"

namespace proa {

std::vector<Size> PublicShape(const Dims& shape) {
  std::vector<Size> sizes;
  sizes.reserve(shape.size());
  for (const Dim& size : shape) sizes.push_back(size.constant() ? Size(size.offset()) : ToString(size));
  return sizes;
}

StageInfo InfoOf(const Plan::Stage& stage) {
  return {stage.origin, stage.kernel_name, stage.description, PublicShape(stage.shape)};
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
      bytes_(plan.buffers.size()),
      offsets_(plan.buffers.size()) {
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    if (const auto& constant = plan.buffers[i].constant) addresses_[i] = proa::ViewOf(*constant).data;
  }
}

View Context::ViewOf(const Plan::Operand& operand) const {
  return {operand.buffer ? addresses_[*operand.buffer] : nullptr, operand.dtype,
          Sizes(operand.shape), operand.present};
}

size_t Context::ArenaBytes() const {
  size_t bytes = 0;
  for (const PageBuffer& arena : arenas_) bytes += arena.capacity();
  return bytes;
}

Tensors Context::Run(std::span<const View> inputs, std::vector<StageProfile>* profile) {
  const ScopedFloatMode mode;
  for (size_t i = 0; i < inputs.size(); ++i) {
    addresses_[i] = inputs[i].data;
    for (size_t axis = 0; axis < inputs[i].rank(); ++axis) {
      if (const auto symbol = plan_->input_symbols[i][axis]) registers_[*symbol] = inputs[i].shape[axis];
    }
  }
  for (size_t i = 0; i < plan_->segments.size(); ++i) {
    const Plan::Segment& segment = plan_->segments[i];
    EvaluateSizes(segment);
    PlaceBuffers(i);
    for (int64_t stage = segment.stages.begin; stage < segment.stages.end; ++stage) {
      RunStage(plan_->stages[stage], profile);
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
  std::byte* arena = arenas_[segment].Reserve(plan_->segments[segment].layout.Place(bytes_, offsets_));
  for (size_t i = 0; i < buffers.size(); ++i) addresses_[buffers[i]] = arena + offsets_[i];

  for (size_t i = 0; i < results_.size(); ++i) {
    const Plan::Output& output = plan_->outputs[i];
    if (output.segment != segment || !output.operand.buffer) continue;
    results_[i] = AllocateAligned(bytes_of(*output.operand.buffer));
    addresses_[*output.operand.buffer] = results_[i].get();
  }
}

void Context::RunStage(const Plan::Stage& stage, std::vector<StageProfile>* profile) {
  for (int64_t i = stage.inputs.begin; i < stage.outputs.end; ++i) {
    views_[i] = ViewOf(plan_->operands[i]);
  }
  const Call call = {Views(stage.inputs), Views(stage.outputs), Sizes(stage.parameters), workers_};
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = profile != nullptr ? Clock::now() : Clock::time_point();
  try {
    if (call.HasWork()) stage.kernel->Run(call);
  } catch (...) {
    RethrowWithContext(stage.origin);
  }
  if (profile == nullptr) return;

  const std::chrono::duration<double> elapsed = Clock::now() - start;
  StageProfile entry = {InfoOf(stage), elapsed.count(), stage.op.Flops(call)};
  entry.stage.shape.assign(call.outputs[0].shape.begin(), call.outputs[0].shape.end());
  for (const View& view : Views({stage.inputs.begin, stage.outputs.end})) {
    if (view) entry.bytes += static_cast<double>(view.bytes());
  }
  profile->push_back(std::move(entry));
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

}  // namespace proa
