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

/// Which buffers may not overlap.
struct Conflicts {
  /// For each buffer, the others that are alive at some time when it is.
  std::vector<std::vector<size_t>> others;
  /// Those that share memory with none. Their pairs are not all listed.
  std::vector<bool> is_apart;
};

Conflicts ConflictsOf(std::span<const ArenaLayout::Buffer> buffers) {
  // Beyond this the longest-lived are set apart, or the pairs would grow as the square of the
  // graph's width.
  constexpr size_t kMostAlive = 128;
  std::vector<std::vector<size_t>> others(buffers.size());
  std::vector<bool> is_apart(buffers.size());
  std::vector<size_t> alive;
  const auto end_of = [&](size_t i) { return buffers[i].lifetime.end; };
  for (const size_t born :
       IndicesBy(buffers.size(), [&](size_t i) { return buffers[i].lifetime.begin; })) {
    std::erase_if(alive, [&](size_t i) { return end_of(i) <= buffers[born].lifetime.begin; });
    if (alive.size() == kMostAlive) {
      const auto longest = std::ranges::max_element(alive, {}, end_of);
      is_apart[*longest] = true;
      alive.erase(longest);
    }
    for (const size_t other : alive) others[other].push_back(born);
    others[born] = alive;
    alive.push_back(born);
  }
  return {std::move(others), std::move(is_apart)};
}

}  // namespace

ArenaLayout::ArenaLayout(std::span<const Buffer> buffers) {
  auto [others, is_apart] = ConflictsOf(buffers);
  const auto size = [&](size_t i) { return std::max(buffers[i].typical_bytes, 1.0); };

  // The largest first, each in the lowest gap that holds it.
  constexpr double kUnplaced = -1;
  std::vector<double> offsets(buffers.size(), kUnplaced);
  const auto offset_of = [&](size_t i) { return offsets[i]; };
  for (const size_t buffer : IndicesBy(buffers.size(), [&](size_t i) { return -size(i); })) {
    if (is_apart[buffer]) continue;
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
    if (is_apart[buffer]) {
      apart_.push_back(buffer);
      continue;
    }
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
  for (const size_t buffer : apart_) {
    offsets[buffer] = total;
    total = end_of(buffer);
  }
  return total;
}

}  // namespace proa::core
