#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "proa/dtype.h"
#include "proa/export.h"
#include "proa/view.h"

namespace proa {

/// Offsets by level, as in TensorView::lod().
using Lod = std::vector<std::vector<int64_t>>;

/// A row-major tensor. Copies share their elements, which live as long as any copy does.
class PROA_API Tensor {
 public:
  /// Allocates elements and leaves them uninitialized.
  Tensor(DType dtype, Shape shape);
  /// Shares `data`, which must hold the whole shape and be aligned for the dtype.
  Tensor(DType dtype, Shape shape, std::shared_ptr<void> data, int device = kHost);
  /// Copies the elements and the offsets of a view of the host's memory.
  explicit Tensor(const TensorView& view);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  /// The number of elements.
  int64_t size() const { return size_; }
  size_t bytes() const { return static_cast<size_t>(size_) * SizeOf(dtype_); }
  void* data() { return data_.get(); }
  const void* data() const { return data_.get(); }
  int device() const { return device_; }

  /// The elements. Throws InputError unless they are of type `T`, and on the host.
  template <class T>
  std::span<T> values() {
    RequireReadable(DTypeOf<T>());
    return {static_cast<T*>(data()), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<const T> values() const {
    RequireReadable(DTypeOf<T>());
    return {static_cast<const T*>(data()), static_cast<size_t>(size_)};
  }

  /// Empty unless the tensor is ragged.
  const Lod& lod() const;
  /// The same elements with these offsets, which are checked when they are used.
  Tensor WithLod(Lod lod) const;
  /// The same elements in another shape of the same size, without offsets.
  Tensor Reshaped(Shape shape) const;

  operator TensorView() const;

 private:
  void RequireReadable(DType wanted) const;

  DType dtype_;
  Shape shape_;
  int64_t size_;
  std::shared_ptr<void> data_;
  std::shared_ptr<const Lod> lod_;
  int device_;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Named tensors in a fixed order.
class PROA_API Tensors {
 public:
  Tensors() = default;
  explicit Tensors(std::vector<NamedTensor> items) : items_(std::move(items)) {}

  /// Throws InputError if there is no such tensor.
  const Tensor& operator[](std::string_view name) const;
  const Tensor& operator[](size_t index) const;

  size_t size() const { return items_.size(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

  /// Views of all the tensors, valid while this object is.
  std::vector<NamedView> Views() const;

 private:
  std::vector<NamedTensor> items_;
};

}  // namespace proa
