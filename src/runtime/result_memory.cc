#include "runtime/result_memory.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"
#include "tensor/device.h"

namespace proa::core {
namespace {

bool IsUnshared(const std::shared_ptr<void>& memory) {
  // Dropping the copy acquires the count, which orders the last holder's reads before the writes
  // that follow. A fence would too, but ThreadSanitizer cannot see one.
  return std::shared_ptr(memory).use_count() <= 2;
}

}  // namespace

bool ResultMemory::Block::IsFree() const { return IsUnshared(memory_); }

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
  // A freed block would otherwise stay in the heap, where its larger successor does not fit.
  const size_t in_use = IsFree() ? 0 : lent_;
  DiscardPages(static_cast<std::byte*>(memory_.get()) + in_use, capacity_ - in_use);
  memory_.reset();
  capacity_ = 0;
}

std::shared_ptr<void> ResultMemory::Take(size_t bytes) {
  if (underuse_.HasLasted(bytes, std::max(blocks_[0].capacity(), blocks_[1].capacity()))) {
    for (Block& block : blocks_) block.Abandon();
  }
  // Below this, the allocator itself keeps freed memory.
  constexpr size_t kSmallestBlock = 128 << 10;
  if (bytes < kSmallestBlock) return AllocateAligned(bytes);
  if (!blocks_[latest_].IsFree()) latest_ = 1 - latest_;
  return blocks_[latest_].Lend(bytes);
}

std::shared_ptr<void> RecycledBlocks::Take(size_t bytes,
                                           FunctionRef<std::shared_ptr<void>(size_t)> allocate) {
  if (underuse_.HasLasted(bytes, std::ranges::max_element(blocks_, {}, &Block::capacity)->capacity))
    blocks_ = {};
  auto* block = std::ranges::find_if(blocks_, IsUnshared, &Block::memory);
  if (block == blocks_.end()) return nullptr;
  if (!block->memory || block->capacity < bytes) {
    const size_t capacity = GrownCapacity(std::exchange(*block, {}).capacity, bytes);
    *block = {allocate(capacity), capacity};
  }
  return block->memory;
}

}  // namespace proa::core
