#include "api/crossing.h"
#include "api/engine_impl.h"
#include "formats/native/native.h"
#include "proa/tensor_file.h"
#include "tensor/ragged.h"

namespace proa {

using namespace core;

/// A context, and the flag by which one run at a time holds it.
struct Engine::Impl::Slot {
  Slot(const Impl& engine, ThreadPool* pool)
      : context(engine.plan, pool, engine.options.max_workspace),
        crossing(engine.plan, engine.inputs, context.queue()) {}

  Context context;
  Crossing crossing;
  InputSignature::Bound bound;
  OutputSignature::Buffers buffers;
  std::atomic<bool> taken = true;
  std::atomic<Slot*> next = nullptr;
};

Engine::Impl::Impl(Model optimized, Options resolved, Lowering lowering,
                   std::shared_ptr<const Device> device)
    : options(std::move(resolved)),
      model(std::move(optimized)),
      inputs(model.graph, options.max_batch),
      outputs(model.graph),
      plan(MakePlan(model.graph, std::move(lowering), std::move(device))),
      pool_(ThreadPool::Shared(options.threads)) {}

Engine::Impl::~Impl() {
  for (Slot* slot = slots_; slot != nullptr;) delete std::exchange(slot, slot->next.load());
}

Engine::Impl::Slot& Engine::Impl::Borrow() const {
  std::unique_ptr<Slot> fresh;
  for (std::atomic<Slot*>* link = &slots_;;) {
    Slot* slot = link->load(std::memory_order_acquire);
    if (slot == nullptr) {
      if (!fresh) fresh = std::make_unique<Slot>(*this, pool_.get());
      if (link->compare_exchange_strong(slot, fresh.get())) return *fresh.release();
    }
    if (!slot->taken.exchange(true, std::memory_order_acquire)) return *slot;
    link = &slot->next;
  }
}

Tensors Engine::Impl::Run(std::span<const NamedView> given, std::span<const OutputBuffer> buffers,
                          const RunOptions& run, std::vector<StageProfile>* profile) const try {
  const auto give_back = [](Slot* slot) {
    slot->bound.made.clear();
    slot->taken.store(false, std::memory_order_release);
  };
  const std::unique_ptr<Slot, decltype(give_back)> slot(&Borrow());
  const bool reads_device = slot->crossing.Check(given);
  const bool writes_device = slot->crossing.Check(buffers);
  const auto compute = [&] {
    outputs.Bind(buffers, slot->bound.views, slot->buffers);
    try {
      return outputs.Assemble(
          slot->context.Run(slot->bound.views, profile, {slot->buffers, reads_device}));
    } catch (...) {
      RethrowWithContext(Format("cannot run on {}", inputs.Describe(slot->bound)));
    }
  };
  Queue* queue = slot->context.queue();
  if (queue == nullptr) {
    Require<InputError>(!run.stream, "a stream is for an engine on a GPU");
    inputs.Bind(given, slot->bound);
    return compute();
  }
  // The caller's device memory is ordered by the default stream, whose handle is null.
  queue->Begin(run.stream || !(reads_device || writes_device) ? run.stream
                                                              : std::optional<void*>(nullptr));
  try {
    slot->crossing.Bind(given, slot->bound);
    Tensors results = compute();
    queue->End();
    if (!run.stream) queue->Finish();
    return results;
  } catch (...) {
    queue->Abandon();
    throw;
  }
} catch (const std::bad_alloc&) {
  RethrowWithContext("cannot run");
}

Engine::Engine(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

const std::vector<TensorInfo>& Engine::inputs() const { return impl_->inputs.infos(); }
const std::vector<TensorInfo>& Engine::outputs() const { return impl_->outputs.infos(); }
const std::map<std::string, std::string>& Engine::metadata() const { return impl_->model.metadata; }
const ModelInfo& Engine::model() const { return impl_->model.info; }
const Options& Engine::options() const { return impl_->options; }

std::vector<StageInfo> Engine::Stages() const { return StagesOf(impl_->plan); }

std::vector<Binding> Engine::bindings() const {
  std::vector<Binding> all;
  for (const TensorInfo& info : inputs())
    all.push_back({info, all.size(), Binding::Direction::kInput});
  for (const TensorInfo& info : outputs())
    all.push_back({info, all.size(), Binding::Direction::kOutput});
  return all;
}

std::vector<NamedShape> Engine::OutputShapes(const std::vector<NamedShape>& inputs) const {
  return impl_->outputs.ShapesFor(impl_->inputs.ShapesOf(inputs));
}

Tensors Engine::Run(std::span<const NamedView> inputs, std::span<const OutputBuffer> buffers,
                    const RunOptions& options) const {
  return impl_->Run(inputs, buffers, options);
}

Tensors Engine::RunInOrder(const Arguments& inputs, std::span<const OutputBuffer> buffers,
                           const RunOptions& options) const {
  const std::vector<TensorInfo>& infos = impl_->inputs.infos();
  const Arguments attached = WithOffsetsAttached(inputs);
  Require<InputError>(attached.size() == infos.size(), "the model has {} inputs, but got {}",
                      infos.size(), attached.size());
  std::vector<NamedView> named;
  for (size_t i = 0; i < infos.size(); ++i) named.push_back({infos[i].name, attached[i]});
  return Run(named, buffers, options);
}

std::vector<StageProfile> Engine::Profile(std::span<const NamedView> inputs) const {
  std::vector<StageProfile> profile;
  profile.reserve(impl_->plan.stages.size());
  impl_->Run(inputs, {}, {}, &profile);
  return profile;
}

std::vector<std::byte> Engine::SaveToMemory() const {
  try {
    return native::Write(impl_->model);
  } catch (...) {
    RethrowWithContext("cannot save the engine");
  }
}

void Engine::Save(const std::filesystem::path& path) const { WriteFile(path, SaveToMemory()); }

}  // namespace proa
