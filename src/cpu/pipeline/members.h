#pragma once

#include <array>
#include <bitset>
#include <span>

#include "cpu/image_kernel.h"

namespace proa::core::cpu {

/// The most nodes in a pipeline. Its bookkeeping then fits on the stack.
inline constexpr size_t kMaxMembers = 32;

template <class T>
using PerMember = std::array<T, kMaxMembers>;

/// A node of a pipeline, in one run. The members form a tree: each one's result has a single
/// reader, which comes later, and the last member is the root.
struct Member {
  const ImageKernel* kernel;
  /// The member that reads its result, and as which operand.
  size_t reader;
  size_t operand;
  Images images;
  ImageKernel::Traits traits;
};

/// Members that run together, tile by tile. They form a subtree.
struct Group {
  std::span<const Member> members;
  size_t root;
  std::bitset<kMaxMembers> includes;

  /// Calls `visit` with the index of each member but the root, readers before what they read.
  void ForInner(const auto& visit) const {
    for (size_t i = root; i-- > 0;) {
      if (includes[i]) visit(i);
    }
  }

  /// What member `i` must provide for its reader to compute a region.
  Region Needed(size_t i, const Region& of_reader) const;
  /// What each member must provide for the root to compute a region.
  PerMember<Region> AllNeeded(const Region& of_root) const;
};

}  // namespace proa::core::cpu
