#pragma once

#include "cpu/pipeline/tiling.h"
#include "runtime/lowering.h"

namespace proa::core::cpu {

using GroupChooser = decltype(&GrowGroup);

/// Joins image kernels into pipelines, wherever one's result has a single reader that takes it a
/// region at a time. Each run then decides, from its sizes, which parts of a pipeline are worth
/// running depth-first.
Lowering FormPipelines(Lowering lowering, GroupChooser choose_group = GrowGroup);

}  // namespace proa::core::cpu
