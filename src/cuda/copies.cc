#include "cuda/copies.h"

#include "cuda/geometry.h"

namespace proa::core::cuda {
namespace {

/// A plain copy would use one float of each sector that it reads.
bool LaunchIfTranspose(Stream& stream, const void* from, PerAxis strides, const View& to) {
  constexpr int64_t kLeastSide = 8;
  PerAxis shape = PerAxisOf(to.shape);
  const size_t rank = Coalesce(shape, to.rank(), std::span(&strides, 1));
  const int64_t rows = shape[rank - 1];
  const int64_t columns = shape[rank - 2];
  if (SizeOf(to.dtype) != 4 || rank > 3 || std::min(rows, columns) < kLeastSide ||
      strides[rank - 2] != 1 || strides[rank - 1] != columns ||
      (rank == 3 && strides[0] != rows * columns)) {
    return false;
  }
  const MatrixTranspose kernel = {static_cast<const uint32_t*>(from),
                                  to.as<uint32_t>(),
                                  Int(rows),
                                  Int(columns),
                                  CeilDiv(rows, kWarp),
                                  CeilDiv(columns, kWarp)};
  stream.Launch(kernel, {Int(to.size()) / (rows * columns) * kernel.row_tiles.value *
                         kernel.column_tiles.value});
  return true;
}

}  // namespace

int UnitBytes(std::initializer_list<uintptr_t> multiples) {
  uintptr_t bits = 16;
  for (const uintptr_t multiple : multiples) bits |= multiple;
  return 1 << std::countr_zero(bits);
}

Copies::Part PartOf(ShapeSpan shape, size_t element_bytes, const void* from,
                    const PerAxis& from_strides, void* to, const PerAxis& to_strides) {
  PerAxis sizes = PerAxisOf(shape);
  std::array strides = {from_strides, to_strides};
  const size_t last = Coalesce(sizes, shape.size(), strides) - 1;
  int64_t reach = 0;
  uintptr_t steps = sizes[last];
  for (size_t axis = 0; axis <= last; ++axis) {
    reach = Int(reach + (sizes[axis] - 1) * Int(std::abs(strides[0][axis])));
    if (axis < last) steps |= strides[0][axis] | strides[1][axis];
  }
  int64_t per_unit = 1;
  if (strides[0][last] == 1 && strides[1][last] == 1) {
    per_unit = UnitBytes({steps * element_bytes, reinterpret_cast<uintptr_t>(from),
                          reinterpret_cast<uintptr_t>(to)}) /
               static_cast<int64_t>(element_bytes);
    sizes[last] /= per_unit;
    for (size_t axis = 0; axis < last; ++axis) {
      for (PerAxis& side : strides) side[axis] /= per_unit;
    }
  }
  return {from, to, Int(per_unit * element_bytes), Int(core::Product(shape) / per_unit),
          WalkOf<2>(sizes, last + 1, strides)};
}

void LaunchCopy(Stream& stream, const void* from, const PerAxis& strides, const View& to) {
  if (to.size() == 0 || LaunchIfTranspose(stream, from, strides, to)) return;
  const Copies kernel = {
      {PartOf(to.shape, SizeOf(to.dtype), from, strides, to.data, RowMajorStrides(to.shape))}};
  stream.LaunchItems(kernel, kernel.parts[0].units);
}

}  // namespace proa::core::cuda
