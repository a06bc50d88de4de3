#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "base/function_ref.h"
#include "base/memory.h"

namespace proa::core {

/// Memory for one output of successive runs.
///
/// A large block is used again once the caller has let go of it, since faulting in fresh pages can
/// take a fifth of a run. There are two, as `result = run()` holds the last result during the next.
class ResultMemory {
 public:
  /// The caller may keep it for as long as it likes, and on any thread.
  std::shared_ptr<void> Take(size_t bytes);

 private:
  class Block {
   public:
    Block() = default;
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block() { Abandon(); }

    bool IsFree() const;
    size_t capacity() const { return capacity_; }
    std::shared_ptr<void> Lend(size_t bytes);
    /// Leaves the memory to whoever holds it, less the pages that they have no use for.
    void Abandon();

   private:
    std::shared_ptr<void> memory_;
    size_t capacity_ = 0;
    size_t lent_ = 0;
  };

  std::array<Block, 2> blocks_;
  size_t latest_ = 0;
  Underuse underuse_;
};

/// The same for memory that is slow to allocate, and of which a caller should not come to hold much
/// that it has no use for: a device's, or the host's where it is pinned.
class RecycledBlocks {
 public:
  /// Null if the caller still holds every block.
  std::shared_ptr<void> Take(size_t bytes, FunctionRef<std::shared_ptr<void>(size_t)> allocate);

 private:
  struct Block {
    std::shared_ptr<void> memory;
    size_t capacity = 0;
  };

  std::array<Block, 4> blocks_;
  Underuse underuse_;
};

}  // namespace proa::core
