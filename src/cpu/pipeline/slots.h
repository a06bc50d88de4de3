#pragma once

#include <algorithm>
#include <numeric>

#include "cpu/pipeline/members.h"

namespace proa::core::cpu {

/// Memory for values that come and go in a known order. One that is freed leaves its slot to the
/// next, so a chain of any length alternates between two.
class Slots {
 public:
  void Take(size_t value, int64_t floats) {
    size_t slot = 0;
    while (taken_[slot]) ++slot;
    taken_.set(slot);
    slot_of_[value] = slot;
    floats_[slot] = std::max(floats_[slot], RoundUp(floats, kLineFloats));
  }
  void Free(size_t value) { taken_.reset(slot_of_[value]); }

  // These two hold once all values have been taken.
  int64_t OffsetOf(size_t value) const { return FloatsBefore(slot_of_[value]); }
  int64_t floats() const { return FloatsBefore(kMaxMembers); }

 private:
  int64_t FloatsBefore(size_t slot) const {
    return std::accumulate(floats_.begin(), floats_.begin() + slot, int64_t{0});
  }

  std::bitset<kMaxMembers> taken_;
  PerMember<size_t> slot_of_ = {};
  PerMember<int64_t> floats_ = {};
};

}  // namespace proa::core::cpu
