#pragma once

#include <unordered_set>

#include "runtime/lowering.h"

namespace proa::core {

/// The nodes that may overwrite their first operand: it is a value that their loop carries, or such
/// a node's result, and nothing needs it afterwards.
std::unordered_set<const Node*> FindInPlaceUpdates(const Lowering& lowering);

}  // namespace proa::core
