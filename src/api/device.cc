#include "proa/device.h"

#include "cuda/gpu.h"

namespace proa {

using namespace core;

namespace {

/// Fetches all that lies between the view's lowest and highest element, and compacts that.
Tensor Downloaded(const TensorView& view) {
  const cuda::Gpu gpu(view.device());
  const int64_t size = Product(view.shape());
  Range reach = {0, view.strides().empty() || size == 0 ? size : 1};
  for (size_t axis = 0; size > 0 && axis < view.strides().size(); ++axis) {
    const int64_t span = CheckedMul(view.strides()[axis], view.shape()[axis] - 1);
    int64_t& end = span < 0 ? reach.begin : reach.end;
    end = CheckedAdd(end, span);
  }
  const auto element = static_cast<int64_t>(SizeOf(view.dtype()));
  Tensor block(view.dtype(), {reach.size()});
  if (size > 0) gpu.CheckAddress(view.data());
  gpu.Copy(block.data(), static_cast<const std::byte*>(view.data()) + reach.begin * element,
           block.bytes());
  const std::byte* first = static_cast<std::byte*>(block.data()) - reach.begin * element;
  if (view.strides().empty() && view.lod().empty()) return block.Reshaped(view.shape());
  return Tensor(TensorView(first, view.dtype(), view.shape(), view.strides()).WithLod(view.lod()));
}

}  // namespace

Tensor CopyTo(int device, const TensorView& view) {
  Tensor on_host = view.device() == kHost ? Tensor(view) : Downloaded(view);
  if (device == kHost) return on_host;
  return Tensor(view.dtype(), view.shape(), cuda::Gpu(device).Uploaded(ViewOf(on_host)), device)
      .WithLod(on_host.lod());
}

void OrderStreams(int device, void* earlier, void* later) {
  cuda::Gpu(device).Order(earlier, later);
}

}  // namespace proa
