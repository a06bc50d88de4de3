#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/plan.h"
#include "runtime/result_memory.h"

namespace proa::core {

/// Where the caller wants a run's outputs.
struct Destinations {
  struct Buffer {
    std::span<std::byte> bytes;
    bool on_device = false;
  };

  /// Empty, or by output.
  std::span<const std::optional<Buffer>> buffers = {};
  /// For the outputs that have no buffer, and are not ragged.
  bool on_device = false;
};

/// The memory of a plan's outputs, from when a stage writes them until the caller has them.
class Results {
 public:
  /// The queue is null for a plan without a device.
  Results(const Plan& plan, Queue* queue)
      : plan_(&plan), queue_(queue), outputs_(plan.outputs.size()) {}

  void Start(const Destinations& destinations) { destinations_ = destinations; }
  /// Where a stage is to write an output: the caller's memory, if that is on the stage's side.
  void* Place(size_t output, size_t bytes);
  /// Copies the output if it is not in place. One that comes off the device needs Finish.
  Tensor Take(size_t output, const View& view);
  void Finish();

 private:
  struct Output {
    std::shared_ptr<void> placed;
    ResultMemory pageable;
    RecycledBlocks pinned;
    RecycledBlocks on_device;
    /// For one that is computed on the other side.
    DeviceBuffer device_staging;
    PageBuffer host_staging;
  };

  std::optional<Destinations::Buffer> BufferOf(size_t output) const {
    return destinations_.buffers.empty() ? std::nullopt : destinations_.buffers[output];
  }
  bool LiesOnDevice(size_t output) const;
  bool GoesToDevice(size_t output) const;
  std::shared_ptr<void> CallersMemory(size_t output, size_t bytes);

  const Plan* plan_;
  Queue* queue_;
  Destinations destinations_;
  std::vector<Output> outputs_;
  bool is_downloading_ = false;
};

}  // namespace proa::core
