#pragma once

#include <cstdint>

namespace proa::core::cuda {

/// The __global__ function of one of AllKernels.
void* EntryOf(uint32_t kernel);

}  // namespace proa::core::cuda
