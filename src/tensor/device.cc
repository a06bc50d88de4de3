#include "tensor/device.h"

namespace proa::core {

std::shared_ptr<void> Device::Uploaded(const View& tensor) const {
  std::shared_ptr<void> memory = Allocate(tensor.bytes());
  Copy(memory.get(), tensor.data, tensor.bytes());
  return memory;
}

std::byte* DeviceBuffer::Resize(Queue& queue, size_t bytes, bool shrinks) {
  if (bytes > capacity_ || shrinks) {
    if (memory_) queue.Finish();
    memory_.reset();
    const size_t grown = GrownCapacity(shrinks ? 0 : capacity_, bytes);
    capacity_ = 0;
    memory_ = queue.device().Allocate(grown);
    capacity_ = grown;
  }
  return static_cast<std::byte*>(memory_.get());
}

}  // namespace proa::core
