#include "proa/tensor.h"

#include <algorithm>
#include <array>

#include "base/check.h"
#include "base/limits.h"
#include "base/memory.h"
#include "tensor/copy.h"
#include "tensor/dtype_names.h"
#include "tensor/view.h"

namespace proa {

using namespace core;

namespace {

struct DTypeTraits {
  std::string_view name;
  size_t bytes;
};

constexpr auto kDTypes = std::to_array<DTypeTraits>({
    {"float32", 4},
    {"float64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"bool", 1},
});
static_assert(kDTypes.size() == static_cast<size_t>(DType::kBool) + 1);

}  // namespace

size_t SizeOf(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)).bytes; }

std::string_view NameOf(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)).name; }

DType core::DTypeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kDTypes, name, &DTypeTraits::name);
  Require<UnsupportedError>(found != kDTypes.end(), "dtype '{}' is not supported", name);
  return static_cast<DType>(found - kDTypes.begin());
}

Tensor::Tensor(DType dtype, Shape shape) : Tensor(dtype, std::move(shape), nullptr) {
  RequireWithin(Limit::kTensorBytes, "a tensor needs", bytes(), "bytes");
  data_ = AllocateAligned(bytes());
}

Tensor::Tensor(DType dtype, Shape shape, std::shared_ptr<void> data, int device)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(CheckedSize(dtype_, shape_)),
      data_(std::move(data)),
      device_(device) {}

Tensor::Tensor(const TensorView& view) : Tensor(view.dtype(), view.shape()) {
  RequireOnHost(view.device());
  PerAxis strides = RowMajorStrides(shape_);
  std::ranges::copy(view.strides(), strides.begin());
  CopyStrided(view.data(), strides, ViewOf(*this));
  if (view.lod().empty()) return;
  Lod lod;
  for (const Offsets& level : view.lod()) {
    std::vector<int64_t>& copy = lod.emplace_back(level.size());
    for (size_t i = 0; i < copy.size(); ++i) copy[i] = level[i];
  }
  lod_ = std::make_shared<const Lod>(std::move(lod));
}

Tensor::operator TensorView() const {
  const TensorView view = TensorView(data(), dtype_, shape_).OnDevice(device_);
  return lod_ ? view.WithLod({lod_->begin(), lod_->end()}) : view;
}

const Lod& Tensor::lod() const {
  static const Lod kNone;
  return lod_ ? *lod_ : kNone;
}

Tensor Tensor::WithLod(Lod lod) const {
  Tensor result = *this;
  result.lod_ = lod.empty() ? nullptr : std::make_shared<const Lod>(std::move(lod));
  return result;
}

Tensor Tensor::Reshaped(Shape shape) const {
  Tensor result(dtype_, std::move(shape), data_, device_);
  Require<InputError>(result.size_ == size_, "cannot reshape {} to {}", Listed(shape_),
                      Listed(result.shape_));
  return result;
}

void Tensor::RequireReadable(DType wanted) const {
  RequireOnHost(device_);
  Require<InputError>(dtype_ == wanted, "the tensor holds {}, not {}", dtype_, wanted);
}

const Tensor& Tensors::operator[](std::string_view name) const {
  const auto found = std::ranges::find(items_, name, &NamedTensor::name);
  if (found != items_.end()) return found->tensor;
  std::vector<std::string_view> names(items_.size());
  std::ranges::transform(items_, names.begin(), &NamedTensor::name);
  Fail<InputError>("no tensor is named '{}'; there are {}", name, Listed(names));
}

const Tensor& Tensors::operator[](size_t index) const {
  Require<InputError>(index < size(), "there is no tensor {} among {}", index, size());
  return items_[index].tensor;
}

std::vector<NamedView> Tensors::Views() const {
  std::vector<NamedView> views;
  views.reserve(size());
  for (const auto& [name, tensor] : items_) views.push_back({name, tensor});
  return views;
}

}  // namespace proa
