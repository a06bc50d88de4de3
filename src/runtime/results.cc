#include "runtime/results.h"

#include <utility>

namespace proa::core {

bool Results::LiesOnDevice(size_t output) const {
  return plan_->buffers[plan_->outputs[output].operand.buffer.value()].on_device;
}

bool Results::GoesToDevice(size_t output) const {
  const auto buffer = BufferOf(output);
  return buffer ? buffer->on_device : destinations_.on_device && !plan_->outputs[output].is_ragged;
}

std::shared_ptr<void> Results::CallersMemory(size_t output, size_t bytes) {
  if (const auto buffer = BufferOf(output)) {
    const size_t element = SizeOf(plan_->outputs[output].operand.dtype);
    Require<InputError>(
        bytes <= buffer->bytes.size(), "output '{}' has {} elements, and its buffer holds {}",
        plan_->outputs[output].name, bytes / element, buffer->bytes.size() / element);
    return {std::shared_ptr<void>(), buffer->bytes.data()};
  }
  Output& own = outputs_[output];
  const Device* device = plan_->device.get();
  if (GoesToDevice(output)) {
    const auto allocate = [&](size_t size) { return device->Allocate(size); };
    std::shared_ptr<void> block = own.on_device.Take(bytes, allocate);
    // Its last holder may have left work on any stream.
    device->Drain();
    return block ? block : allocate(bytes);
  }
  // Below this, a copy through the driver's own staging takes no longer.
  constexpr size_t kLeastPinned = 64 << 10;
  if (LiesOnDevice(output) && bytes >= kLeastPinned) {
    auto block = own.pinned.Take(bytes, [&](size_t size) { return device->AllocatePinned(size); });
    if (block) return block;
  }
  return own.pageable.Take(bytes);
}

void* Results::Place(size_t output, size_t bytes) {
  Output& own = outputs_[output];
  own.placed.reset();
  if (LiesOnDevice(output) == GoesToDevice(output)) {
    return (own.placed = CallersMemory(output, bytes)).get();
  }
  return LiesOnDevice(output) ? own.device_staging.Reserve(*queue_, bytes)
                              : own.host_staging.Reserve(bytes);
}

Tensor Results::Take(size_t output, const View& view) {
  const Plan::Output& planned = plan_->outputs[output];
  Shape shape;
  shape.reserve(view.rank());
  for (int64_t axis = 0; axis < std::ssize(view.shape); ++axis) {
    if (view.shape[axis] != 1 || std::ranges::count(planned.dropped_if_one, axis) == 0) {
      shape.push_back(view.shape[axis]);
    }
  }
  const bool to_device = GoesToDevice(output);
  std::shared_ptr<void> memory = std::move(outputs_[output].placed);
  if (!planned.segment || LiesOnDevice(output) != to_device) {
    memory = CallersMemory(output, view.bytes());
    if (LiesOnDevice(output)) {
      queue_->Copy(memory.get(), view.data, view.bytes());
      is_downloading_ |= !to_device;
    } else if (to_device) {
      queue_->Upload(memory.get(), view.data, view.bytes());
    } else {
      std::copy_n(view.as<std::byte>(), view.bytes(), static_cast<std::byte*>(memory.get()));
    }
  }
  return {view.dtype, std::move(shape), std::move(memory),
          to_device ? plan_->device->number() : kHost};
}

void Results::Finish() {
  if (std::exchange(is_downloading_, false)) queue_->Finish();
}

}  // namespace proa::core
