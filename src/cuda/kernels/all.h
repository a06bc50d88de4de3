#pragma once

// A Compute function for each of AllKernels. They reach the GPU's own instructions only through
// "hardware.h", so the tests can build them for the host with another one.

#include "cuda/kernels/attention.h"
#include "cuda/kernels/elementwise.h"
#include "cuda/kernels/images.h"
#include "cuda/kernels/movement.h"
#include "cuda/kernels/reductions.h"
#include "cuda/kernels/sequences.h"
#include "cuda/kernels/tiled_product.h"
