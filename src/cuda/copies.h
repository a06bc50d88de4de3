#pragma once

#include "cuda/stream.h"

namespace proa::core::cuda {

/// The widest unit, up to 16 bytes, that divides all of these sizes and addresses.
int UnitBytes(std::initializer_list<uintptr_t> multiples);

/// A copy of a block of `shape` between two strided layouts, in units as wide as they allow.
Copies::Part PartOf(ShapeSpan shape, size_t element_bytes, const void* from,
                    const PerAxis& from_strides, void* to, const PerAxis& to_strides);

/// Fills a row-major tensor from a strided one.
void LaunchCopy(Stream& stream, const void* from, const PerAxis& strides, const View& to);

}  // namespace proa::core::cuda
