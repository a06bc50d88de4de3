#pragma once

#include "runtime/lowering.h"

namespace proa::core::cuda {

/// Makes one launch of a mean over pixels and the small layers that follow it.
Lowering FuseExcitations(Lowering lowering);

}  // namespace proa::core::cuda
