#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "../c_api.h"

namespace paddle_infer {

enum DataType { FLOAT32, INT64, INT32, UINT8, INT8, FLOAT16, BOOL, FLOAT64, BFLOAT16 };
enum class PlaceType { kUNK = -1, kCPU, kGPU };

namespace detail {

inline ProaDType DTypeOf(DataType type) {
  const ProaDType dtypes[] = {PROA_FLOAT32, PROA_INT64, PROA_INT32,   PROA_UINT8,   PROA_INT8,
                              PROA_FLOAT16, PROA_BOOL,  PROA_FLOAT64, PROA_BFLOAT16};
  return dtypes[type];
}

inline DataType DataTypeOf(ProaDType dtype, const std::string& name) {
  for (int type = FLOAT32; type <= BFLOAT16; ++type) {
    if (DTypeOf(static_cast<DataType>(type)) == dtype) return static_cast<DataType>(type);
  }
  throw std::runtime_error("'" + name + "' has an element type that Paddle lacks");
}

constexpr ProaDType DTypeAt(const float*) { return PROA_FLOAT32; }
constexpr ProaDType DTypeAt(const double*) { return PROA_FLOAT64; }
constexpr ProaDType DTypeAt(const int8_t*) { return PROA_INT8; }
constexpr ProaDType DTypeAt(const uint8_t*) { return PROA_UINT8; }
constexpr ProaDType DTypeAt(const int32_t*) { return PROA_INT32; }
constexpr ProaDType DTypeAt(const int64_t*) { return PROA_INT64; }
constexpr ProaDType DTypeAt(const bool*) { return PROA_BOOL; }

inline int Narrowed(int64_t size) {
  if (size > std::numeric_limits<int>::max())
    throw std::overflow_error("the size " + std::to_string(size) + " does not fit an int");
  return static_cast<int>(size);
}

/// An input or output of a predictor, which all handles to it share.
struct Slot {
  explicit Slot(const ProaInfo& info) : name(info.name), dtype(info.dtype) {}

  size_t size() const {
    // Room for the widest element.
    const size_t most = std::numeric_limits<size_t>::max() / sizeof(int64_t);
    size_t count = 1;
    for (const int64_t extent : shape) {
      if (extent < 0 || (extent > 0 && count > most / static_cast<size_t>(extent)))
        throw std::invalid_argument("'" + name + "' has the size " + std::to_string(extent));
      count *= static_cast<size_t>(extent);
    }
    return count;
  }
  size_t needed_bytes() const { return size() * proa_dtype_size(dtype); }
  void RequireFilled() const {
    if (!is_filled || bytes < needed_bytes()) {
      throw std::logic_error("'" + name + "' holds no data of its shape: Reshape and CopyFromCpu " +
                             "fill an input, and Run an output");
    }
  }

  std::string name;
  ProaDType dtype;
  std::vector<int64_t> shape = std::vector<int64_t>(1, 0);
  std::vector<std::vector<int64_t>> lod;
  bool is_filled = false;
  /// In `buffer`, in a run's result, or in the caller's own memory.
  const void* data = nullptr;
  size_t bytes = 0;
  std::vector<char> buffer;
  std::shared_ptr<ProaResult> result;
};

}  // namespace detail

/// A handle to an input or output of a predictor. It stays valid from run to run. Its data is in
/// the host's memory, also when the model runs on a GPU.
class Tensor {
 public:
  explicit Tensor(std::shared_ptr<detail::Slot> slot) : slot_(std::move(slot)) {}

  void Reshape(const std::vector<int>& shape) { slot_->shape.assign(shape.begin(), shape.end()); }

  /// Room for the shape, which the caller fills.
  template <class T>
  T* mutable_data(PlaceType place) {
    RequireHost(place);
    slot_->dtype = detail::DTypeAt(static_cast<T*>(nullptr));
    slot_->buffer.resize(slot_->needed_bytes());
    PointAt(slot_->buffer.data());
    return reinterpret_cast<T*>(slot_->buffer.data());
  }
  template <class T>
  void CopyFromCpu(const T* data) {
    std::copy_n(data, slot_->size(), mutable_data<T>(PlaceType::kCPU));
  }
  /// Each run reads the caller's memory in place.
  template <class T>
  void ShareExternalData(const T* data, const std::vector<int>& shape, PlaceType place) {
    RequireHost(place);
    Reshape(shape);
    slot_->dtype = detail::DTypeAt(data);
    PointAt(data);
  }

  /// The elements, valid until the next run.
  template <class T>
  T* data(PlaceType* place, int* size) const {
    T* first = const_cast<T*>(Elements<T>());
    *place = PlaceType::kCPU;
    *size = detail::Narrowed(static_cast<int64_t>(slot_->size()));
    return first;
  }
  template <class T>
  void CopyToCpu(T* data) const {
    std::copy_n(Elements<T>(), slot_->size(), data);
  }

  void SetLoD(const std::vector<std::vector<size_t>>& lod) {
    slot_->lod.clear();
    for (const auto& level : lod) slot_->lod.emplace_back(level.begin(), level.end());
  }
  std::vector<std::vector<size_t>> lod() const {
    std::vector<std::vector<size_t>> levels;
    for (const auto& level : slot_->lod) levels.emplace_back(level.begin(), level.end());
    return levels;
  }

  std::vector<int> shape() const {
    std::vector<int> sizes;
    for (const int64_t size : slot_->shape) sizes.push_back(detail::Narrowed(size));
    return sizes;
  }
  const std::string& name() const { return slot_->name; }
  DataType type() const { return detail::DataTypeOf(slot_->dtype, name()); }
  PlaceType place() const { return PlaceType::kCPU; }

 private:
  void RequireHost(PlaceType place) const {
    if (place != PlaceType::kCPU)
      throw std::invalid_argument("'" + name() + "': a handle's place is PlaceType::kCPU");
  }

  void PointAt(const void* data) {
    slot_->data = data;
    slot_->bytes = slot_->needed_bytes();
    slot_->is_filled = true;
  }

  template <class T>
  const T* Elements() const {
    slot_->RequireFilled();
    const T* first = static_cast<const T*>(slot_->data);
    if (detail::DTypeAt(first) != slot_->dtype)
      throw std::invalid_argument("'" + name() + "' has another element type; see its type()");
    return first;
  }

  std::shared_ptr<detail::Slot> slot_;
};

}  // namespace paddle_infer
