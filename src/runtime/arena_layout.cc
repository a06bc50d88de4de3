#include "runtime/arena_layout.h"

#include <algorithm>
#include <numeric>

namespace proa::core {
namespace {

std::vector<size_t> IndicesBy(size_t count, const auto& key) {
  std::vector<size_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, {}, key);
  return indices;
}

/// For each buffer, the others that are alive at some time when it is.
std::vector<std::vector<size_t>> Contemporaries(std::span<const ArenaLayout::Buffer> buffers) {
  std::vector<std::vector<size_t>> others(buffers.size());
  std::vector<size_t> alive;
  for (const size_t born :
       IndicesBy(buffers.size(), [&](size_t i) { return buffers[i].lifetime.begin; })) {
    std::erase_if(
        alive, [&](size_t i) { return buffers[i].lifetime.end <= buffers[born].lifetime.begin; });
    for (const size_t other : alive) others[other].push_back(born);
    others[born] = alive;
    alive.push_back(born);
  }
  return others;
}

}  // namespace

ArenaLayout::ArenaLayout(std::span<const Buffer> buffers) {
  std::vector<std::vector<size_t>> others = Contemporaries(buffers);
  const auto size = [&](size_t i) { return std::max(buffers[i].typical_bytes, 1.0); };

  // The largest first, each in the lowest gap that holds it.
  constexpr double kUnplaced = -1;
  std::vector<double> offsets(buffers.size(), kUnplaced);
  const auto offset_of = [&](size_t i) { return offsets[i]; };
  for (const size_t buffer : IndicesBy(buffers.size(), [&](size_t i) { return -size(i); })) {
    std::ranges::sort(others[buffer], {}, offset_of);
    double offset = 0;
    for (const size_t other : others[buffer]) {
      if (offsets[other] == kUnplaced) continue;
      if (offset + size(buffer) <= offsets[other]) break;
      offset = std::max(offset, offsets[other] + size(other));
    }
    offsets[buffer] = offset;
  }

  std::vector<bool> stacked(buffers.size());
  for (const size_t buffer : IndicesBy(buffers.size(), offset_of)) {
    std::erase_if(others[buffer], [&](size_t other) { return !stacked[other]; });
    entries_.push_back({buffer, std::move(others[buffer])});
    stacked[buffer] = true;
  }
}

int64_t ArenaLayout::Place(std::span<const int64_t> bytes, std::span<int64_t> offsets) const {
  const auto end_of = [&](size_t i) {
    return CheckedAdd(CheckedAdd(offsets[i], bytes[i]), kAlignment - 1) & -int64_t{kAlignment};
  };
  int64_t total = 0;
  for (const auto& [buffer, below] : entries_) {
    offsets[buffer] = 0;
    for (const size_t other : below) offsets[buffer] = std::max(offsets[buffer], end_of(other));
    total = std::max(total, end_of(buffer));
  }
  return total;
}

}  // namespace proa::core
