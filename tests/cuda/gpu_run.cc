#include "gpu_run.h"

#include "cuda/excitation.h"
#include "cuda/kernels.h"
#include "runtime/placement.h"

namespace proa::core::testing {

KernelRegistry GpuKernels(const cuda::Gpu& gpu,
                          const std::function<bool(const KernelInfo&)>& allows) {
  KernelRegistry all;
  cuda::RegisterKernels(all, &gpu);
  KernelRegistry allowed;
  for (const KernelDefinition& definition : all.all()) {
    if (allows(definition.info)) allowed.Add(definition);
  }
  return allowed;
}

GpuRun::GpuRun(Network& net, const std::shared_ptr<const cuda::Gpu>& gpu,
               const KernelRegistry& kernels)
    : net_(&net),
      plan_(MakePlan(net.graph,
                     cuda::FuseExcitations(ChooseKernels(net.graph, {}, Place(net.graph, kernels))),
                     gpu)),
      context_(plan_, nullptr) {}

GpuRun::GpuRun(Network& net, const std::shared_ptr<const cuda::Gpu>& gpu)
    : GpuRun(net, gpu,
             GpuKernels(*gpu, [](const KernelInfo& info) { return info.precision == "fp32"; })) {}

std::vector<Tensor> GpuRun::Run(int64_t skew) {
  const Device& gpu = *plan_.device;
  std::vector<std::shared_ptr<void>> memory;
  std::vector<View> inputs = net_->InputViews();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!plan_.buffers[i].on_device) continue;
    const size_t offset = skew * SizeOf(inputs[i].dtype);
    void* data = static_cast<std::byte*>(
                     memory.emplace_back(gpu.Allocate(offset + inputs[i].bytes())).get()) +
                 offset;
    gpu.Copy(data, inputs[i].data, inputs[i].bytes());
    inputs[i].data = data;
  }
  std::vector<std::optional<Destinations::Buffer>> buffers;
  for (const GraphOutput& output : net_->graph.outputs()) {
    const size_t offset = skew * SizeOf(output.value.dtype());
    const Tensor unwritten(output.value.dtype(), Constants(output.value.shape()).value());
    std::memset(ViewOf(unwritten).data, 0x7f, unwritten.bytes());
    std::byte* data = static_cast<std::byte*>(
                          memory.emplace_back(gpu.Allocate(offset + unwritten.bytes())).get()) +
                      offset;
    gpu.Copy(data, unwritten.data(), unwritten.bytes());
    buffers.emplace_back(Destinations::Buffer{{data, unwritten.bytes()}, true});
  }
  Queue& queue = *context_.queue();
  queue.Begin(std::nullopt);
  const Tensors results = context_.Run(inputs, nullptr, {buffers});
  queue.End();
  queue.Finish();
  std::vector<Tensor> outputs;
  for (const auto& [name, result] : results) {
    gpu.Copy(outputs.emplace_back(result.dtype(), result.shape()).data(), result.data(),
             result.bytes());
  }
  return outputs;
}

}  // namespace proa::core::testing
