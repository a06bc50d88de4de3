#pragma once

#include <cstdint>

#include "base/workers.h"
#include "tensor/view.h"

namespace proa::core::cpu {

inline constexpr int64_t kLineFloats = kAlignment / sizeof(float);

/// Channels-last pixels, whose rows may lie apart. The sizes are those of the whole tensor, and say
/// where its padding begins, though memory need exist only for the pixels that a kernel is asked to
/// touch.
struct Image {
  float* data = nullptr;
  int64_t batch = 0;
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  int64_t batch_stride = 0;
  int64_t row_stride = 0;
  int64_t pixel_stride = 0;
  /// Strides count elements, which are floats or the bytes of a quantized tensor.
  int64_t element_bytes = sizeof(float);

  /// A tensor of any rank: its first axis is the batch, and its last the channels. Unless its rank
  /// is 4, those between make one row. A missing operand gives an image without data.
  static Image Of(const View& view) {
    if (!view) return {};
    const size_t rank = view.rank();
    const int64_t channels = view.columns();
    const int64_t batch = rank >= 2 ? view.shape[0] : 1;
    const int64_t height = rank == 4 ? view.shape[1] : 1;
    const int64_t width = rank == 4  ? view.shape[2]
                          : rank > 2 ? Product(view.shape.subspan(1, rank - 2))
                                     : 1;
    return {view.as(),
            batch,
            height,
            width,
            channels,
            height * width * channels,
            width * channels,
            channels,
            static_cast<int64_t>(SizeOf(view.dtype))};
  }

  int64_t pixels() const { return batch * height * width; }

  bool Contains(int64_t row, int64_t column) const {
    return row >= 0 && row < height && column >= 0 && column < width;
  }

  float* Pixel(int64_t item, int64_t row, int64_t column) const {
    return data + OffsetOf(item, row, column);
  }
  /// The same for elements of any size.
  uint8_t* Bytes(int64_t item, int64_t row, int64_t column) const {
    return reinterpret_cast<uint8_t*>(data) + OffsetOf(item, row, column) * element_bytes;
  }
  int64_t OffsetOf(int64_t item, int64_t row, int64_t column) const {
    return item * batch_stride + row * row_stride + column * pixel_stride;
  }

  /// The floats of memory that so many of its elements take.
  int64_t FloatsFor(int64_t elements) const {
    return CeilDiv(elements * element_bytes, sizeof(float));
  }
};

/// A block of an image's pixels.
struct Region {
  Range batch;
  Range rows;
  Range columns;
  /// Which of the kernel's channel blocks to compute.
  Range blocks = {0, 1};

  bool empty() const { return rows.size() <= 0 || columns.size() <= 0; }
};

/// `image`, as if only one item's `region` of it existed, at `memory`.
inline Image WindowOf(Image image, const Region& region, int64_t row_stride, float* memory) {
  image.batch_stride = 0;
  image.row_stride = row_stride;
  image.data = memory;
  image.data = reinterpret_cast<float*>(image.Bytes(0, -region.rows.begin, -region.columns.begin));
  return image;
}

/// Calls `visit(item, row)` for each row of a region.
void ForRows(const Region& region, const auto& visit) {
  for (int64_t item = region.batch.begin; item < region.batch.end; ++item) {
    for (int64_t row = region.rows.begin; row < region.rows.end; ++row) visit(item, row);
  }
}

/// Whether an image is better cut between its columns than between its rows, as a line of text is.
inline bool IsLine(const Image& image) { return image.width > 2 * image.height; }

}  // namespace proa::core::cpu
