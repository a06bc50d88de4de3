#include "proa/tensor.h"

#include <algorithm>
#include <array>

#include "base/check.h"
#include "base/memory.h"
#include "tensor/copy.h"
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

bool IsRowMajor(ShapeSpan shape, ShapeSpan strides) {
  const PerAxis expected = RowMajorStrides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != expected[axis]) return false;
  }
  return true;
}

}  // namespace

size_t SizeOf(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)).bytes; }

std::string_view NameOf(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)).name; }

TensorView::TensorView(const void* data, DType dtype, Shape shape, std::vector<int64_t> strides)
    : data_(data), dtype_(dtype), shape_(std::move(shape)), strides_(std::move(strides)) {
  const int64_t size = CheckedSize(dtype_, shape_);
  Require<InputError>(data_ != nullptr || size == 0, "a view of shape {} has no data",
                      Listed(shape_));
  if (strides_.empty()) return;
  Require<InputError>(strides_.size() == shape_.size(), "strides {} do not fit shape {}",
                      Listed(strides_), Listed(shape_));
  if (IsRowMajor(shape_, strides_)) strides_.clear();
}

Tensor::Tensor(DType dtype, Shape shape) : Tensor(dtype, std::move(shape), nullptr) {
  data_ = AllocateAligned(bytes());
}

Tensor::Tensor(DType dtype, Shape shape, std::shared_ptr<void> data)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(CheckedSize(dtype_, shape_)),
      data_(std::move(data)) {}

Tensor::Tensor(const TensorView& view) : Tensor(view.dtype(), view.shape()) {
  PerAxis strides = RowMajorStrides(shape_);
  std::ranges::copy(view.strides(), strides.begin());
  CopyStrided(view.data(), strides, ViewOf(*this));
}

Tensor Tensor::Reshaped(Shape shape) const {
  Tensor result(dtype_, std::move(shape), data_);
  Require<InputError>(result.size_ == size_, "cannot reshape {} to {}", Listed(shape_),
                      Listed(result.shape_));
  return result;
}

void Tensor::RequireDType(DType wanted) const {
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
