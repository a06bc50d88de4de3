#pragma once

#include "cpu/pipeline/members.h"

namespace proa::core::cpu {

/// How a group's output is cut into tiles. Each item is cut into strips, and a thread slides along
/// a strip a step at a time: down a page, or along a line of text. What neighbouring steps share of
/// an inner value is kept, but what neighbouring strips share is computed by both.
class Tiling {
 public:
  /// The largest tiles whose inner values stay in the L2 cache, and that keep all threads busy.
  Tiling(const Group& group, const Workers& workers);

  /// The cycles that the group takes in this tiling, summed over the threads.
  double Cost(const Group& group) const;

  /// As many as the work is worth.
  int threads() const { return threads_; }

  int64_t strips() const { return CeilDiv(across_, strip_); }
  int64_t steps() const { return CeilDiv(along_, step_); }
  int64_t tiles() const { return batch_ * strips() * steps(); }
  Region Tile(int64_t item, int64_t strip, int64_t step) const;

  Range& Along(Region& region) const { return by_columns_ ? region.columns : region.rows; }
  Range Along(const Region& region) const { return by_columns_ ? region.columns : region.rows; }
  Range Across(const Region& region) const { return by_columns_ ? region.rows : region.columns; }

 private:
  int threads_;
  bool by_columns_;
  int64_t batch_;
  int64_t blocks_;
  int64_t along_;
  int64_t across_;
  int64_t step_;
  int64_t strip_;
};

/// The members that are better run together with `root` than on their own, at the present sizes.
Group GrowGroup(std::span<const Member> members, size_t root, const Workers& workers);

}  // namespace proa::core::cpu
