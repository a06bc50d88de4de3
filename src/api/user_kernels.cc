#include "api/attributes.h"
#include "base/registry.h"
#include "ops/catalog.h"
#include "ops/custom.h"
#include "proa/kernel.h"
#include "runtime/kernel.h"
#include "runtime/lowering.h"

namespace proa {

using core::Require;

namespace {

void Invoke(const KernelFunction& kernel, const core::Call& call, const Attributes& attributes,
            bool on_device = false) {
  const auto parallel_for = [&](int64_t count, const std::function<void(int64_t)>& task) {
    call.workers.For(std::max<int64_t>(count, 0), 0, [&](int64_t index, float*) { task(index); });
  };
  KernelCall own = {{}, {}, attributes, parallel_for, on_device ? call.queue->Submit() : nullptr};
  const int device = on_device ? call.queue->device().number() : kHost;
  for (const core::View& x : call.inputs) {
    own.inputs.push_back(
        TensorView(x.data, x.dtype, x ? Shape(x.shape.begin(), x.shape.end()) : Shape{0})
            .OnDevice(device));
  }
  for (const core::View& y : call.outputs) {
    own.outputs.emplace_back(y.dtype, Shape(y.shape.begin(), y.shape.end()),
                             std::shared_ptr<void>(std::shared_ptr<void>(), y.data), device);
  }
  kernel(own);
}

class UserKernel final : public core::Kernel {
 public:
  UserKernel(KernelFunction function, Attributes attributes, bool on_device)
      : function_(std::move(function)), attributes_(std::move(attributes)), on_device_(on_device) {}

  void Run(const core::Call& call) const override {
    Invoke(function_, call, attributes_, on_device_);
  }
  core::Affinity affinity() const override {
    return on_device_ ? core::Affinity::kDevice : core::Affinity::kHost;
  }

 private:
  KernelFunction function_;
  Attributes attributes_;
  bool on_device_;
};

std::vector<TensorInfo> InfosOf(std::span<const core::Value> operands, core::SizeTable& sizes) {
  std::vector<TensorInfo> infos;
  for (const core::Value x : operands)
    infos.push_back(sizes.Show(x ? x.type() : core::TensorType{.shape = {0}}));
  return infos;
}

}  // namespace

Registration RegisterKernel(KernelInfo info, KernelFunction kernel, KernelFilter filter) {
  Require<InputError>(kernel && !info.name.empty() && info.name != core::kPortable,
                      "a kernel needs a function, and a name of its own");
  const core::Op* own = core::FindOperator(info.op);
  if (own == nullptr) core::Custom::Named(info.op);
  Require<UnsupportedError>(own == nullptr || core::RunsKernel(*own), "{} runs no kernel", info.op);
  const auto create =
      [kernel = std::move(kernel), filter = std::move(filter),
       on_device = info.device == "cuda"](const core::Node& node) -> std::unique_ptr<core::Kernel> {
    const auto* custom = node.op.As<core::Custom>();
    Attributes attributes = custom != nullptr ? core::PublicAttributes(*custom->attributes)
                                              : core::PublicAttributes(node.op.fields());
    core::SizeTable sizes;
    if (filter && !filter(InfosOf(node.inputs, sizes), attributes)) return nullptr;
    return std::make_unique<UserKernel>(kernel, std::move(attributes), on_device);
  };
  return Registration(core::Registry<core::KernelDefinition>::Add({std::move(info), create}));
}

Registration RegisterOperator(const std::string& name, ShapeRule rule, KernelFunction portable) {
  Require<InputError>(rule && portable && !name.empty(),
                      "an operator needs a name, a shape rule and a kernel");
  Require<InputError>(core::FindOperator(name) == nullptr, "'{}' is one of proa's own operators",
                      name);
  const auto infer = [rule = std::move(rule)](const core::Operands& in,
                                              const core::FieldMap& fields) {
    core::SizeTable sizes;
    std::vector<core::TensorType> types;
    for (const TensorInfo& result :
         rule(InfosOf(in.all(), sizes), core::PublicAttributes(fields))) {
      types.push_back({result.dtype, sizes.Read(result.shape)});
      for (core::Dim& size : types.back().shape)
        size = in.sizes().RequireAtLeast(size, 0, "a size of the result");
    }
    Require(!types.empty(), "its shape rule gives no results");
    return types;
  };
  const auto reference = [portable = std::move(portable)](const core::Call& call,
                                                          const core::FieldMap& fields) {
    Invoke(portable, call, core::PublicAttributes(fields));
  };
  return Registration(core::Registry<core::CustomDefinition>::Add({name, infer, reference}));
}

}  // namespace proa
