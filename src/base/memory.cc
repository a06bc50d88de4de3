#include "base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "base/arithmetic.h"
#include "base/check.h"
#include "base/processor.h"

namespace proa::core {
namespace {

constexpr int64_t kHugePage = 2 << 20;

/// Overcommit would grant such a request, and then kill the host when the pages are touched.
void RequireWithinMemory(size_t bytes) {
  const auto available = static_cast<size_t>(AvailableMemory());
  Require<LimitError>(bytes <= available, "needs {} MiB, but the process may use {} MiB of memory",
                      bytes >> 20, available >> 20);
}

/// Faulting in small pages would be half of a large model's load.
void AskForHugePages(void* data, size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, data, bytes) != nullptr) {
    madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
}

}  // namespace

std::shared_ptr<void> AllocateAligned(size_t bytes) {
  RequireWithinMemory(bytes);
  // Aligning by hand lets malloc reuse a freed block whole. aligned_alloc splits blocks, and the
  // heap then creeps upwards over a stream of differently sized outputs.
  size_t space = bytes + kAlignment;
  void* data = std::malloc(space);
  Require<LimitError>(data != nullptr, "cannot allocate {} bytes", bytes);
  std::shared_ptr<void> block(data, std::free);
  AskForHugePages(data, bytes);
  return {std::move(block), std::align(kAlignment, bytes, data, space)};
}

void DiscardPages(void* data, size_t bytes) {
  const size_t page = getpagesize();
  if (std::align(page, page, data, bytes) != nullptr)
    madvise(data, bytes / page * page, MADV_DONTNEED);
}

void PageBuffer::Release() {
  if (data_ != nullptr) munmap(data_, capacity_);
  data_ = nullptr;
  capacity_ = 0;
}

void PageBuffer::Grow(size_t bytes) {
  RequireWithinMemory(bytes);
  const auto wanted = static_cast<int64_t>(bytes);
  const int64_t capacity = RoundUp(wanted, wanted < kHugePage / 2 ? getpagesize() : kHugePage);
  // Remapping keeps the pages that have already been faulted in.
  void* data = data_ == nullptr ? mmap(nullptr, capacity, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                : mremap(data_, capacity_, capacity, MREMAP_MAYMOVE);
  Require<LimitError>(data != MAP_FAILED, "cannot allocate {} bytes of working memory", bytes);
  data_ = static_cast<std::byte*>(data);
  capacity_ = capacity;
  madvise(data_, capacity_, MADV_HUGEPAGE);  // Only a hint, so a refusal is harmless.
}

}  // namespace proa::core
