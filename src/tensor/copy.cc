#include "tensor/copy.h"

#include <algorithm>
#include <cstring>

namespace proa::core {
namespace {

/// The two innermost axes of a copy, with strides in bytes.
struct Plane {
  int64_t columns;
  int64_t from_row, from_column;
  int64_t to_row, to_column;
};

template <int64_t kBytes>
void CopyRows(const Plane plane, int64_t rows, const std::byte* from, std::byte* to) {
  if (plane.from_column == kBytes && plane.to_column == kBytes) {
    for (int64_t row = 0; row < rows; ++row) {
      std::memcpy(to + row * plane.to_row, from + row * plane.from_row, plane.columns * kBytes);
    }
    return;
  }
  // A square block goes through a buffer, so that a transposition is done with each cache line at
  // one visit, on both sides. Lines that lie a power of two apart would not last for a second.
  constexpr int64_t kBlock = 16;
  std::array<std::array<std::byte, kBlock * kBytes>, kBlock> block;
  for (int64_t left = 0; left < plane.columns; left += kBlock) {
    const int64_t width = std::min(kBlock, plane.columns - left);
    for (int64_t top = 0; top < rows; top += kBlock) {
      const int64_t height = std::min(kBlock, rows - top);
      for (int64_t j = 0; j < width; ++j) {
        const std::byte* column = from + top * plane.from_row + (left + j) * plane.from_column;
        for (int64_t i = 0; i < height; ++i)
          std::memcpy(&block[i][j * kBytes], column + i * plane.from_row, kBytes);
      }
      for (int64_t i = 0; i < height; ++i) {
        std::byte* row = to + (top + i) * plane.to_row + left * plane.to_column;
        if (width == kBlock && plane.to_column == kBytes) {
          std::memcpy(row, block[i].data(), kBlock * kBytes);
        } else {
          for (int64_t j = 0; j < width; ++j)
            std::memcpy(row + j * plane.to_column, &block[i][j * kBytes], kBytes);
        }
      }
    }
  }
}

}  // namespace

void CopyStrided(ShapeSpan shape, size_t element_bytes, const void* from,
                 const PerAxis& from_strides, void* to, const PerAxis& to_strides,
                 Workers* workers) {
  const int64_t elements = Product(shape);
  if (elements == 0) return;
  PerAxis sizes = {};
  std::ranges::copy(shape, sizes.begin());
  std::array strides = {from_strides, to_strides};
  const size_t rank = Coalesce(sizes, shape.size(), strides);
  const size_t row_axis = rank - 2;

  // If the source is contiguous along an outer axis, that one pairs best with the innermost.
  for (size_t axis = 0; axis < row_axis; ++axis) {
    if (strides[0][axis] != 1) continue;
    for (PerAxis* list : {&sizes, &strides[0], &strides[1]}) {
      std::swap((*list)[axis], (*list)[row_axis]);
    }
  }
  const auto bytes = static_cast<int64_t>(element_bytes);
  const Plane plane = {sizes[rank - 1], strides[0][row_axis] * bytes, strides[0][rank - 1] * bytes,
                       strides[1][row_axis] * bytes, strides[1][rank - 1] * bytes};
  const auto copy_rows = bytes == 1   ? CopyRows<1>
                         : bytes == 2 ? CopyRows<2>
                         : bytes == 4 ? CopyRows<4>
                                      : CopyRows<8>;
  const ShapeSpan outer(sizes.data(), rank - 1);
  const auto copy = [&](Range rows, float*) {
    while (rows.size() > 0) {
      const PerAxis index = Unravel(rows.begin, outer);
      const int64_t count = std::min(rows.size(), sizes[row_axis] - index[row_axis]);
      copy_rows(plane, count,
                static_cast<const std::byte*>(from) + Offset(index, strides[0]) * bytes,
                static_cast<std::byte*>(to) + Offset(index, strides[1]) * bytes);
      rows.begin += count;
    }
  };
  const int64_t rows = Product(outer);
  if (workers == nullptr) return copy({0, rows}, nullptr);
  workers->ForRanges(rows, plane.from_column == bytes ? elements / 4 : elements, 0, copy);
}

}  // namespace proa::core
