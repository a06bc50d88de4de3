#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "api/inputs.h"
#include "formats/model.h"
#include "proa/engine.h"
#include "runtime/context.h"

namespace proa {

class Engine::Impl {
 public:
  /// The options must be resolved.
  Impl(core::Model model, Options resolved, core::Lowering lowering);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl();

  Tensors Run(std::span<const NamedView> inputs, std::vector<StageProfile>* profile) const;

  const Options options;
  const ModelInfo info;
  const std::map<std::string, std::string> metadata;
  const core::InputSignature signature;
  const std::vector<TensorInfo> outputs;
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
