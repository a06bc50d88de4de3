#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "proa/dtype.h"
#include "proa/export.h"

// Views of the caller's memory. None copies or owns it, so that memory must outlive the view.

namespace proa {

using Shape = std::vector<int64_t>;

/// The most axes that a tensor may have.
inline constexpr size_t kMaxRank = 8;

/// Where elements lie: in the host's memory, or else in that of the GPU with that number.
inline constexpr int kHost = -1;

/// A list of int32 or int64 numbers.
class Indices {
 public:
  Indices() = default;
  Indices(const int32_t* data, size_t size) : data_(data), size_(size), dtype_(DType::kInt32) {}
  Indices(const int64_t* data, size_t size) : data_(data), size_(size) {}
  /// From a vector, an array or a span.
  template <class List>
    requires requires(const List& list) { std::span(list); }
  Indices(const List& list) : Indices(std::data(list), std::size(list)) {}

  const void* data() const { return data_; }
  size_t size() const { return size_; }
  DType dtype() const { return dtype_; }
  int64_t operator[](size_t index) const {
    return dtype_ == DType::kInt32 ? static_cast<const int32_t*>(data_)[index]
                                   : static_cast<const int64_t*>(data_)[index];
  }

 private:
  const void* data_ = nullptr;
  size_t size_ = 0;
  DType dtype_ = DType::kInt64;
};

/// Where sequences that lie back to back start, and where the last one ends: {0, 3, 3, 5} gives the
/// lengths 3, 0 and 2. The numbers are checked when they are used, not when the view is made.
class PROA_API Offsets : public Indices {
 public:
  using Indices::Indices;

  size_t sequences() const { return size() > 0 ? size() - 1 : 0; }
  /// Throws InputError unless they start at 0, never fall, and end at `total`.
  void Check(int64_t total) const;
};

/// A dense vector or matrix with its element type. Strides count elements.
template <class T>
struct VectorView {
  const T* data;
  int64_t size;
  int64_t stride = 1;

  const T& operator[](int64_t index) const { return data[index * stride]; }
};

template <class T>
struct MatrixView {
  const T* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride = columns;
  int64_t column_stride = 1;

  const T& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
};

/// A dense tensor.
class PROA_API TensorView {
 public:
  /// `strides` count elements and may be zero or negative. None means row-major.
  TensorView(const void* data, DType dtype, Shape shape, std::vector<int64_t> strides = {});

  template <class T>
  TensorView(const T* data, Shape shape) : TensorView(data, DTypeOf<T>(), std::move(shape)) {}
  template <class T>
  TensorView(const VectorView<T>& v) : TensorView(v.data, DTypeOf<T>(), {v.size}, {v.stride}) {}
  template <class T>
  TensorView(const MatrixView<T>& m)
      : TensorView(m.data, DTypeOf<T>(), {m.rows, m.columns}, {m.row_stride, m.column_stride}) {}

  const void* data() const { return data_; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  /// Empty if the view is row-major.
  const std::vector<int64_t>& strides() const { return strides_; }

  int device() const { return device_; }
  /// The same view, for an address in a GPU's memory. Offsets are always in the host's.
  TensorView OnDevice(int device) const;

  /// The levels of detail that split the first axis into sequences, the outermost first. The last
  /// level counts rows, and each earlier one counts the sequences of the next.
  const std::vector<Offsets>& lod() const { return lod_; }
  TensorView WithLod(std::vector<Offsets> lod) const;

  // Each throws InputError unless the elements are of type `T`, on the host, and laid out as it
  // says.
  /// All the elements of a row-major view.
  template <class T>
  std::span<const T> values() const {
    return {static_cast<const T*>(data_), RowMajorSize(DTypeOf<T>())};
  }
  template <class T>
  VectorView<T> vector() const {
    const int64_t stride = Stride(DTypeOf<T>(), 1, 0);
    return {static_cast<const T*>(data_), shape_[0], stride};
  }
  template <class T>
  MatrixView<T> matrix() const {
    const int64_t row_stride = Stride(DTypeOf<T>(), 2, 0);
    return {static_cast<const T*>(data_), shape_[0], shape_[1], row_stride, Stride(dtype_, 2, 1)};
  }

 private:
  size_t RowMajorSize(DType wanted) const;
  int64_t Stride(DType wanted, size_t rank, size_t axis) const;

  const void* data_;
  DType dtype_;
  Shape shape_;
  std::vector<int64_t> strides_;
  std::vector<Offsets> lod_;
  int device_ = kHost;
};

enum class SparseFormat : uint8_t { kCsr, kCsc };

/// A compressed sparse matrix, as SciPy lays it out. A line is a row in CSR and a column in CSC.
/// Within a line, indices may come in any order, and repeated ones add up.
struct SparseView {
  SparseFormat format = SparseFormat::kCsr;
  int64_t rows = 0;
  int64_t columns = 0;
  /// Where each line's entries lie among `indices`.
  Offsets lines;
  /// Each entry's position within its line.
  Indices indices;
  /// One per entry. Null means that all are 1.
  const float* values = nullptr;

  size_t nonzeros() const { return indices.size(); }
};

/// Any of the views.
class PROA_API Argument {
 public:
  template <class Dense>
    requires std::is_convertible_v<Dense, TensorView>
  Argument(Dense&& dense) : view_(std::in_place_type<TensorView>, std::forward<Dense>(dense)) {}
  Argument(const Offsets& offsets) : view_(offsets) {}
  Argument(const SparseView& sparse) : view_(sparse) {}

  bool is_dense() const { return std::holds_alternative<TensorView>(view_); }
  bool is_offsets() const { return std::holds_alternative<Offsets>(view_); }
  bool is_sparse() const { return std::holds_alternative<SparseView>(view_); }

  // Each throws InputError if the argument is of another kind.
  const TensorView& dense() const;
  const Offsets& offsets() const;
  const SparseView& sparse() const;

 private:
  std::variant<TensorView, Offsets, SparseView> view_;
};

/// Operands in order. Where one is run, offsets add a level to the dense view before them.
using Arguments = std::vector<Argument>;

struct NamedView {
  std::string_view name;
  Argument view;
};

}  // namespace proa
