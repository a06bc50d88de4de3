#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/memory.h"
#include "base/workers.h"
#include "proa/engine.h"
#include "runtime/plan.h"
#include "runtime/results.h"
#include "runtime/store.h"

namespace proa::core {

/// All that changes while a plan runs: its sizes and its arena. It serves one run at a time, and
/// once its arena has grown, a run allocates only its outputs.
class Context {
 public:
  /// The first two must outlive the context.
  Context(const Plan& plan, ThreadPool* pool, size_t max_workspace = 0);

  /// The inputs must have the dtypes, ranks and constant sizes of the graph's, and agree on their
  /// symbols. Throws InputError if their sizes break a constraint. A `profile` gets an entry per
  /// stage, which sums all the times that it ran.
  ///
  /// With a device, each input lies on the side of its buffer, and the queue has begun.
  Tensors Run(std::span<const View> inputs, std::vector<StageProfile>* profile = nullptr,
              const Destinations& destinations = {});

  /// Null for a plan without a device.
  Queue* queue() const { return queue_.get(); }

  /// The bytes of arena and scratch that it holds.
  size_t MemoryBytes() const;

 private:
  ShapeSpan Sizes(Range range) const {
    return std::span(sizes_).subspan(range.begin, range.size());
  }
  std::span<View> Views(Range range) {
    return std::span(views_).subspan(range.begin, range.size());
  }
  View ViewOf(const Plan::Operand& operand) const;
  int64_t BytesOf(const Plan::Operand& operand) const;

  void EvaluateSizes(const Plan::Segment& segment);
  void PlaceOutputs(size_t segment);
  void PlaceBuffers(size_t segment);
  /// Sets `offsets_`, and returns the bytes.
  int64_t LayOut(const Plan::Arena& arena);
  void PlaceArena(const Plan::Arena& arena, FunctionRef<std::byte*(size_t)> reserve);
  void RunSegment(size_t segment, std::vector<StageProfile>* profile);
  /// Takes a large batch a few items at a time, so that its arena stays small. False if it need
  /// not.
  bool RunInParts(const SeparableBatch& batch, std::vector<StageProfile>* profile);
  void RunUnit(size_t index, std::span<Share> shares);
  void ProfileUnit(size_t index, std::vector<StageProfile>& profile);
  void BindSymbols(const Plan::Segment& segment);
  /// Returns the segment that comes next.
  size_t Leave(size_t segment);

  const Plan* plan_;
  Workers workers_;
  size_t max_workspace_;
  std::unique_ptr<Queue> queue_;
  std::vector<int64_t> registers_;
  /// The values of the plan's size table.
  std::vector<int64_t> sizes_;
  /// By operand.
  std::vector<View> views_;
  /// By stage.
  std::vector<Call> calls_;
  /// By buffer.
  std::vector<void*> addresses_;
  /// By segment, so that one can grow while the values in an earlier one are alive.
  std::vector<Workspace> arenas_;
  std::vector<DeviceBuffer> device_arenas_;
  std::vector<Store> stores_;
  Results results_;
  // Room for one segment's layout.
  std::vector<int64_t> bytes_;
  std::vector<int64_t> offsets_;
};

/// A shape as the public interface spells it.
std::vector<Size> PublicShape(const Dims& shape);

std::vector<StageInfo> StagesOf(const Plan& plan);

}  // namespace proa::core
