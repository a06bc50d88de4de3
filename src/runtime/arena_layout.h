#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/workers.h"

namespace proa::core {

/// Where buffers lie in an arena, for any sizes that they turn out to have.
///
/// Buffers are packed once, at typical sizes. What is kept is not their offsets but their order:
/// which lie below which, among those alive together. A run stacks each buffer on the highest of
/// those below it. That is as tight as the packing at typical sizes, and free of overlap at all.
class ArenaLayout {
 public:
  struct Buffer {
    /// The units of the plan during which it is in use.
    Range lifetime;
    double typical_bytes;
  };

  ArenaLayout() = default;
  explicit ArenaLayout(std::span<const Buffer> buffers);

  /// Gives each buffer an aligned offset, and returns the size of the arena.
  int64_t Place(std::span<const int64_t> bytes, std::span<int64_t> offsets) const;

 private:
  struct Entry {
    size_t buffer;
    std::vector<size_t> below;
  };

  /// From the bottom up.
  std::vector<Entry> entries_;
  /// Above those, one on another.
  std::vector<size_t> apart_;
};

}  // namespace proa::core
