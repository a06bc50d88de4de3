#include "runtime/result_memory.h"

#include <atomic>

#include "base/memory.h"

namespace proa::core {

bool ResultMemory::Block::IsFree() const {
  const bool is_free = memory_.use_count() <= 1;
  // Orders the last holder's reads before the writes that follow.
  std::atomic_thread_fence(std::memory_order_acquire);
  return is_free;
}

std::shared_ptr<void> ResultMemory::Block::Lend(size_t bytes) {
  if (!IsFree() || capacity_ < bytes) {
    Abandon();
    memory_ = AllocateAligned(bytes);
    capacity_ = bytes;
  }
  lent_ = bytes;
  return memory_;
}

void ResultMemory::Block::Abandon() {
  if (!IsFree()) DiscardPages(static_cast<std::byte*>(memory_.get()) + lent_, capacity_ - lent_);
  memory_.reset();
  capacity_ = 0;
}

std::shared_ptr<void> ResultMemory::Take(size_t bytes) {
  // Below this, the allocator itself keeps freed memory.
  constexpr size_t kSmallestBlock = 128 << 10;
  if (bytes < kSmallestBlock) return AllocateAligned(bytes);
  if (!blocks_[latest_].IsFree()) latest_ = 1 - latest_;
  return blocks_[latest_].Lend(bytes);
}

}  // namespace proa::core
