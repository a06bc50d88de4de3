#include "api/crossing.h"

namespace proa::core {
namespace {

bool IsOnDevice(const NamedView& input) {
  return input.view.is_dense() && input.view.dense().device() != kHost;
}

}  // namespace

void Crossing::CheckAddress(std::string_view role, std::string_view name, int device,
                            const void* address, bool is_empty) const try {
  if (queue_ == nullptr) RequireOnHost(device);
  const Device& own = queue_->device();
  Require<InputError>(device == own.number(),
                      "it is in the memory of GPU {}, and the engine runs on GPU {}", device,
                      own.number());
  if (!is_empty) own.CheckAddress(address);
} catch (...) {
  RethrowWithContext(Format("{} '{}'", role, name));
}

bool Crossing::Check(std::span<const NamedView> inputs) const {
  for (const NamedView& input : inputs) {
    if (!IsOnDevice(input)) continue;
    const TensorView& view = input.view.dense();
    CheckAddress("input", input.name, view.device(), view.data(), Product(view.shape()) == 0);
    Require<InputError>(reinterpret_cast<uintptr_t>(view.data()) % SizeOf(view.dtype()) == 0,
                        "input '{}' is misaligned", input.name);
  }
  return std::ranges::any_of(inputs, IsOnDevice);
}

bool Crossing::Check(std::span<const OutputBuffer> buffers) const {
  bool any = false;
  for (const OutputBuffer& buffer : buffers) {
    if (buffer.device == kHost) continue;
    CheckAddress("the buffer of output", buffer.name, buffer.device, buffer.data,
                 buffer.capacity == 0);
    any = true;
  }
  return any;
}

TensorView Crossing::Admit(const TensorView& view, size_t port) {
  View compact = {const_cast<void*>(view.data()), view.dtype(), view.shape(), true};
  if (!view.strides().empty()) {
    PerAxis strides = {};
    std::ranges::copy(view.strides(), strides.begin());
    compact.data = buffers_[port].Reserve(*queue_, compact.bytes());
    queue_->CopyStrided(view.data(), strides, compact);
  }
  const Plan::Buffer& wanted = plan_->buffers[port];
  if (wanted.on_device && wanted.first.dtype == view.dtype()) {
    if (view.strides().empty()) return view;
    return TensorView(compact.data, view.dtype(), view.shape())
        .WithLod(view.lod())
        .OnDevice(view.device());
  }
  Tensor& copy = downloads_.emplace_back(view.dtype(), view.shape());
  queue_->Copy(copy.data(), compact.data, copy.bytes());
  queue_->Finish();
  return TensorView(copy).WithLod(view.lod());
}

void Crossing::Bind(std::span<const NamedView> given, InputSignature::Bound& bound) {
  downloads_.clear();
  if (std::ranges::any_of(given, IsOnDevice)) {
    admitted_.assign(given.begin(), given.end());
    for (NamedView& input : admitted_) {
      if (IsOnDevice(input)) input.view = Admit(input.view.dense(), inputs_->PortOf(input.name));
    }
    given = admitted_;
  }
  inputs_->Bind(given, bound);
  for (size_t port = 0; port < buffers_.size(); ++port) {
    View& view = bound.views[port];
    if (!plan_->buffers[port].on_device || inputs_->IsOnDevice(port, bound)) continue;
    void* memory = buffers_[port].Reserve(*queue_, view.bytes());
    queue_->Upload(memory, view.data, view.bytes());
    view.data = memory;
  }
}

}  // namespace proa::core
