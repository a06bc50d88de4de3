#pragma once

#include "runtime/lowering.h"

namespace proa::core {

/// Where a kernel can work in place on a value that nothing else reads, has that value computed
/// straight into the kernel's output. A classifier's scores then never exist beside their softmax.
Lowering JoinOverwrites(Lowering lowering);

}  // namespace proa::core
