#include "proa/view.h"
#include "tensor/view.h"

namespace proa {

using namespace core;

namespace {

bool IsRowMajor(ShapeSpan shape, ShapeSpan strides) {
  const PerAxis expected = RowMajorStrides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != expected[axis]) return false;
  }
  return true;
}

template <class Wanted>
const Wanted& Held(const std::variant<TensorView, Offsets, SparseView>& view) {
  static constexpr std::string_view kKinds[] = {"a dense tensor", "offsets", "a sparse matrix"};
  constexpr size_t kWanted = std::is_same_v<Wanted, TensorView> ? 0
                             : std::is_same_v<Wanted, Offsets>  ? 1
                                                                : 2;
  Require<InputError>(view.index() == kWanted, "expected {}, but got {}", kKinds[kWanted],
                      kKinds[view.index()]);
  return std::get<Wanted>(view);
}

}  // namespace

void Offsets::Check(int64_t total) const {
  const Offsets& offsets = *this;
  Require<InputError>(size() > 0 && data() != nullptr && offsets[0] == 0,
                      "the offsets must start at 0");
  for (size_t i = 1; i < size(); ++i) {
    Require<InputError>(offsets[i] >= offsets[i - 1],
                        "the offsets must not fall, but offset {} is {} after {}", i, offsets[i],
                        offsets[i - 1]);
  }
  Require<InputError>(offsets[size() - 1] == total, "the offsets must end at {}, but end at {}",
                      total, offsets[size() - 1]);
}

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

TensorView TensorView::WithLod(std::vector<Offsets> lod) const {
  TensorView result = *this;
  result.lod_ = std::move(lod);
  return result;
}

TensorView TensorView::OnDevice(int device) const {
  TensorView result = *this;
  result.device_ = device;
  return result;
}

size_t TensorView::RowMajorSize(DType wanted) const {
  RequireOnHost(device_);
  Require<InputError>(dtype_ == wanted, "the view holds {}, not {}", dtype_, wanted);
  Require<InputError>(strides_.empty(), "the view is not row-major: its strides are {}",
                      Listed(strides_));
  return Product(shape_);
}

int64_t TensorView::Stride(DType wanted, size_t rank, size_t axis) const {
  RequireOnHost(device_);
  Require<InputError>(dtype_ == wanted, "the view holds {}, not {}", dtype_, wanted);
  Require<InputError>(shape_.size() == rank, "a view of shape {} is not a {}", Listed(shape_),
                      rank == 1 ? "vector" : "matrix");
  return strides_.empty() ? RowMajorStrides(shape_)[axis] : strides_[axis];
}

const TensorView& Argument::dense() const { return Held<TensorView>(view_); }
const Offsets& Argument::offsets() const { return Held<Offsets>(view_); }
const SparseView& Argument::sparse() const { return Held<SparseView>(view_); }

}  // namespace proa
