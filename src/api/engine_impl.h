#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "api/inputs.h"
#include "api/outputs.h"
#include "formats/model.h"
#include "proa/engine.h"
#include "runtime/context.h"

namespace proa {

class Engine::Impl {
 public:
  /// The options must be resolved.
  Impl(core::Model optimized, Options resolved, core::Lowering lowering,
       std::shared_ptr<const core::Device> device);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl();

  Tensors Run(std::span<const NamedView> given, std::span<const OutputBuffer> buffers,
              const RunOptions& run = {}, std::vector<StageProfile>* profile = nullptr) const;
  std::vector<Tensors> RunMany(std::span<const std::vector<NamedView>> requests) const;

  const Options options;
  /// Kept to be saved. Its large weights live in the plan's kernels alone.
  const core::Model model;
  const core::InputSignature inputs;
  const core::OutputSignature outputs;
  const core::Plan plan;

 private:
  struct Slot;

  Slot& Borrow() const;

  std::shared_ptr<core::ThreadPool> pool_;
  /// A list that grows to the largest number of runs that were ever under way at once. It takes no
  /// lock, so a fork cannot catch one held.
  mutable std::atomic<Slot*> slots_ = nullptr;
};

}  // namespace proa
