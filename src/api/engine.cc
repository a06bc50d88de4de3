#include "api/engine_impl.h"

namespace proa {

using namespace core;

namespace {

std::vector<TensorInfo> OutputInfos(const Graph& graph) {
  std::vector<TensorInfo> infos;
  for (const GraphOutput& output : graph.outputs()) {
    infos.push_back({output.name, output.value.dtype(), PublicShape(output.value.shape())});
  }
  return infos;
}

}  // namespace

/// A context, and the flag by which one run at a time holds it.
struct Engine::Impl::Slot {
  Context context;
  InputSignature::Binding binding = {};
  std::atomic<bool> taken = true;
  std::atomic<Slot*> next = nullptr;
};

Engine::Impl::Impl(Model model, Options resolved, Lowering lowering)
    : options(std::move(resolved)),
      info(std::move(model.info)),
      metadata(std::move(model.metadata)),
      signature(model.graph),
      outputs(OutputInfos(model.graph)),
      plan(MakePlan(model.graph, std::move(lowering))),
      pool_(ThreadPool::Shared(options.threads)) {}

Engine::Impl::~Impl() {
  for (Slot* slot = slots_; slot != nullptr;) delete std::exchange(slot, slot->next.load());
}

Engine::Impl::Slot& Engine::Impl::Borrow() const {
  std::unique_ptr<Slot> fresh;
  for (std::atomic<Slot*>* link = &slots_;;) {
    Slot* slot = link->load(std::memory_order_acquire);
    if (slot == nullptr) {
      if (!fresh) fresh.reset(new Slot{Context(plan, pool_.get())});
      if (link->compare_exchange_strong(slot, fresh.get())) return *fresh.release();
    }
    if (!slot->taken.exchange(true, std::memory_order_acquire)) return *slot;
    link = &slot->next;
  }
}

Tensors Engine::Impl::Run(std::span<const NamedView> inputs,
                          std::vector<StageProfile>* profile) const {
  const auto give_back = [](Slot* slot) {
    slot->binding.copies.clear();
    slot->taken.store(false, std::memory_order_release);
  };
  const std::unique_ptr<Slot, decltype(give_back)> slot(&Borrow());
  signature.Bind(inputs, slot->binding);
  try {
    return slot->context.Run(slot->binding.views, profile);
  } catch (...) {
    RethrowWithContext(Format("cannot run on {}", signature.Describe(slot->binding)));
  }
}

Engine::Engine(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

const std::vector<TensorInfo>& Engine::inputs() const { return impl_->signature.infos(); }
const std::vector<TensorInfo>& Engine::outputs() const { return impl_->outputs; }
const std::map<std::string, std::string>& Engine::metadata() const { return impl_->metadata; }
const ModelInfo& Engine::model() const { return impl_->info; }
const Options& Engine::options() const { return impl_->options; }

std::vector<StageInfo> Engine::Stages() const { return StagesOf(impl_->plan); }

Tensors Engine::Run(std::span<const NamedView> inputs, std::span<const OutputBuffer>) const {
  return impl_->Run(inputs, nullptr);
}

std::vector<StageProfile> Engine::Profile(std::span<const NamedView> inputs) const {
  std::vector<StageProfile> profile;
  profile.reserve(impl_->plan.stages.size());
  impl_->Run(inputs, &profile);
  return profile;
}

}  // namespace proa
