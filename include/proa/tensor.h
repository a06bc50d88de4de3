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

namespace proa {

using Shape = std::vector<int64_t>;

/// The most axes that a tensor may have.
inline constexpr size_t kMaxRank = 8;

/// A read-only tensor in the caller's memory, which must outlive the view.
class PROA_API TensorView {
 public:
  /// `strides` count elements and may be zero or negative. None means row-major.
  TensorView(const void* data, DType dtype, Shape shape, std::vector<int64_t> strides = {});

  template <class T>
  TensorView(const T* data, Shape shape) : TensorView(data, DTypeOf<T>(), std::move(shape)) {}

  const void* data() const { return data_; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  /// Empty if the view is row-major.
  const std::vector<int64_t>& strides() const { return strides_; }

 private:
  const void* data_;
  DType dtype_;
  Shape shape_;
  std::vector<int64_t> strides_;
};

/// A row-major tensor. Copies share their elements, which live as long as any copy does.
class PROA_API Tensor {
 public:
  /// Allocates elements and leaves them uninitialized.
  Tensor(DType dtype, Shape shape);
  /// Shares `data`, which must hold the whole shape and be aligned for the dtype.
  Tensor(DType dtype, Shape shape, std::shared_ptr<void> data);
  /// Copies the elements of a view.
  explicit Tensor(const TensorView& view);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  /// The number of elements.
  int64_t size() const { return size_; }
  size_t bytes() const { return static_cast<size_t>(size_) * SizeOf(dtype_); }
  void* data() { return data_.get(); }
  const void* data() const { return data_.get(); }

  /// The elements. Throws InputError unless they are of type `T`.
  template <class T>
  std::span<T> values() {
    RequireDType(DTypeOf<T>());
    return {static_cast<T*>(data()), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<const T> values() const {
    RequireDType(DTypeOf<T>());
    return {static_cast<const T*>(data()), static_cast<size_t>(size_)};
  }

  /// The same elements in another shape of the same size.
  Tensor Reshaped(Shape shape) const;

  operator TensorView() const { return {data(), dtype_, shape_}; }

 private:
  void RequireDType(DType wanted) const;

  DType dtype_;
  Shape shape_;
  int64_t size_;
  std::shared_ptr<void> data_;
};

struct NamedView {
  std::string_view name;
  TensorView view;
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
