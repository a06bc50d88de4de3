#pragma once

#include <array>
#include <memory>
#include <optional>

#include "base/workers.h"
#include "tensor/view.h"

namespace proa::core {

class Queue;

/// An accelerator with memory of its own.
class Device {
 public:
  virtual ~Device() = default;

  /// As in TensorView::device().
  virtual int number() const = 0;

  /// Freeing it waits for the device's work. Both throw LimitError.
  virtual std::shared_ptr<void> Allocate(size_t bytes) const = 0;
  /// Host memory that the device copies at full speed.
  virtual std::shared_ptr<void> AllocatePinned(size_t bytes) const = 0;
  /// Throws InputError unless kernels may use the address.
  virtual void CheckAddress(const void* address) const = 0;

  /// In any direction. It is complete on return.
  virtual void Copy(void* to, const void* from, size_t bytes) const = 0;
  /// Waits for all work, whoever gave it.
  virtual void Drain() const = 0;

  /// The workers copy for it, and count its working memory.
  virtual std::unique_ptr<Queue> NewQueue(Workers& workers) const = 0;

  /// A copy of a row-major tensor's elements.
  std::shared_ptr<void> Uploaded(const View& tensor) const;
};

/// Work that a device does in order, while the host goes on. It serves one run at a time.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual const Device& device() const = 0;

  /// A run's work goes to the caller's stream, or else to the queue's own.
  virtual void Begin(std::optional<void*> stream) = 0;
  virtual void End() = 0;
  /// Ends a run that has failed, and waits until nothing more touches its memory.
  virtual void Abandon() noexcept = 0;

  /// `from` is free again on return.
  virtual void Upload(void* to, const void* from, size_t bytes) = 0;
  /// From the device's memory to anywhere. The host may read the result after Finish.
  virtual void Copy(void* to, const void* from, size_t bytes) = 0;
  /// Fills a row-major tensor from a strided one, both on the device.
  virtual void CopyStrided(const void* from, const PerAxis& strides, const View& to) = 0;

  /// Hands over the work that was held back, and returns the stream, to which others may add.
  virtual void* Submit() = 0;
  virtual void Finish() = 0;

  /// Names the place in the plan that the next work comes from, by which a later run's is known.
  void set_place(size_t place) { place_ = place; }

 protected:
  size_t place() const { return place_; }

 private:
  size_t place_ = 0;
};

/// Device memory that follows the demand, and loses its contents as it does.
class DeviceBuffer {
 public:
  /// For memory that a run asks for once.
  std::byte* Reserve(Queue& queue, size_t bytes) {
    return Resize(queue, bytes, claim_.underuse.HasLasted(bytes, capacity_));
  }
  /// For a run's working memory, which is counted.
  std::byte* Reserve(Queue& queue, Workers& workers, size_t bytes) {
    return Resize(queue, bytes, workers.Count(claim_, bytes, capacity_));
  }

  size_t capacity() const { return capacity_; }

 private:
  std::byte* Resize(Queue& queue, size_t bytes, bool shrinks);

  std::shared_ptr<void> memory_;
  size_t capacity_ = 0;
  Claim claim_;
};

/// What to allocate for `bytes` in place of `capacity`. It leaves room, so that rising sizes cost
/// few allocations, each of which stalls the device.
inline size_t GrownCapacity(size_t capacity, size_t bytes) {
  return std::max(bytes, capacity + capacity / 4);
}

}  // namespace proa::core
