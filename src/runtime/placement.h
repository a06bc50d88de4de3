#pragma once

#include "runtime/lowering.h"

namespace proa::core {

/// Divides a graph between the host and a device that has these kernels.
///
/// A node with no such kernel stays on the host, and one whose kernel asks for the device goes
/// there. The rest, which only move or map elements, fall on whichever side makes the copies
/// cheapest.
Placement Place(const Graph& graph, const KernelRegistry& kernels);

}  // namespace proa::core
