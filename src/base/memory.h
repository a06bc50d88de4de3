#pragma once

#include <cstddef>
#include <memory>

namespace proa::core {

/// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

/// Uninitialized memory on a cache-line boundary. Throws LimitError.
std::shared_ptr<void> AllocateAligned(size_t bytes);

/// Gives the whole pages within some allocated bytes back to the system. They then read as zeros.
void DiscardPages(void* data, size_t bytes);

/// Tells when memory that grew for one huge input should be given back.
class Underuse {
 public:
  /// Called once for each run, with what that run used.
  bool HasLasted(size_t used, size_t capacity) {
    runs_ = capacity > kLeastBytes && used < capacity / 4 ? runs_ % kRuns + 1 : 0;
    return runs_ == kRuns;
  }

 private:
  // Faulting the pages in again costs part of a run, so a stream of mixed sizes must not reach
  // this.
  static constexpr int kRuns = 16;
  static constexpr size_t kLeastBytes = 32 << 20;

  int runs_ = 0;
};

/// Working memory that grows on demand. It comes straight from the system, in huge pages where
/// they are offered, so it neither fragments the host's heap nor outlives its owner.
class PageBuffer {
 public:
  PageBuffer() = default;
  PageBuffer(const PageBuffer&) = delete;
  PageBuffer& operator=(const PageBuffer&) = delete;
  ~PageBuffer() { Release(); }

  void Release();

  /// Returns at least `bytes`. Growing invalidates earlier results. Throws LimitError.
  std::byte* Reserve(size_t bytes) {
    if (bytes > capacity_) Grow(bytes);
    return data_;
  }

  size_t capacity() const { return capacity_; }

 private:
  void Grow(size_t bytes);

  std::byte* data_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace proa::core
