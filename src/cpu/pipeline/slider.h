#pragma once

#include <span>

#include "cpu/pipeline/tiling.h"
#include "runtime/lowering.h"

namespace proa::core::cpu {

/// Runs a group depth-first: each tile goes through all members before the next one starts, so an
/// inner value only ever exists as a small window in a thread's cache.
///
/// Unless `shares` is empty, adds each member's thread time to it, in seconds.
void RunDepthFirst(const Group& group, Workers& workers, std::span<Share> shares);

}  // namespace proa::core::cpu
