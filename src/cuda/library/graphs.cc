#include "cuda/library/graphs.h"

#include <cstring>
#include <span>

#include "cuda/library/entries.h"

namespace proa::core::cuda {
namespace {

/// Fewer kernels start sooner one by one.
constexpr size_t kShortestGraph = 4;

/// The parameters of a launch, which point into this object and into the batch.
class Parameters {
 public:
  Parameters(const ProaCudaBatch& batch, size_t index)
      : launch_(batch.launches[index]), argument_(batch.arguments + launch_.offset, launch_.size) {}
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  const ProaCudaLaunch& launch() const { return launch_; }
  std::span<const std::byte> argument() const { return argument_; }

  const cudaKernelNodeParams* get() {
    node_ = {.func = EntryOf(launch_.kernel),
             .gridDim = {launch_.blocks_x, launch_.blocks_y},
             .blockDim = {launch_.threads},
             .sharedMemBytes = launch_.shared_bytes,
             .kernelParams = &address_};
    return &node_;
  }

 private:
  const ProaCudaLaunch& launch_;
  std::span<const std::byte> argument_;
  void* address_ = const_cast<std::byte*>(argument_.data());
  cudaKernelNodeParams node_ = {};
};

bool SameGeometry(const ProaCudaLaunch& a, const ProaCudaLaunch& b) {
  return a.kernel == b.kernel && a.blocks_x == b.blocks_x && a.blocks_y == b.blocks_y &&
         a.shared_bytes == b.shared_bytes;
}

}  // namespace

Graphs::Graph Graphs::Build(const ProaCudaBatch& batch) const {
  cudaGraph_t source = nullptr;
  Check(cudaGraphCreate(&source, 0));
  Graph graph = {{source, cudaGraphDestroy}, {}, {}};
  cudaGraphEdgeData edge = {};
  if (overlaps_) {
    edge.from_port = cudaGraphKernelNodePortProgrammatic;
    edge.type = cudaGraphDependencyTypeProgrammatic;
  }
  for (size_t i = 0; i < batch.count; ++i) {
    Parameters own(batch, i);
    cudaGraphNode_t node = nullptr;
    Check(cudaGraphAddKernelNode(&node, source, nullptr, 0, own.get()));
    if (i > 0) Check(cudaGraphAddDependencies(source, &graph.nodes.back().handle, &node, &edge, 1));
    graph.nodes.push_back({node, own.launch(), {own.argument().begin(), own.argument().end()}});
  }
  cudaGraphExec_t executable = nullptr;
  Check(cudaGraphInstantiate(&executable, source, 0));
  graph.executable = {executable, cudaGraphExecDestroy};
  return graph;
}

void Graphs::Launch(const ProaCudaBatch& batch, cudaStream_t stream) {
  if (batch.count < kShortestGraph) {
    for (size_t i = 0; i < batch.count; ++i) {
      Parameters own(batch, i);
      const cudaKernelNodeParams& p = *own.get();
      Check(cudaLaunchKernel(p.func, p.gridDim, p.blockDim, p.kernelParams, p.sharedMemBytes,
                             stream));
    }
    return;
  }
  Graph& graph = graphs_.Get({batch.key, batch.count}, [&] { return Build(batch); });
  for (size_t i = 0; i < batch.count; ++i) {
    Node& node = graph.nodes[i];
    Parameters own(batch, i);
    // Padding that differs costs only a needless update.
    if (SameGeometry(node.launch, own.launch()) &&
        std::memcmp(node.argument.data(), own.argument().data(), node.argument.size()) == 0) {
      continue;
    }
    // Launches that are already under way keep their own parameters.
    Check(cudaGraphExecKernelNodeSetParams(graph.executable.get(), node.handle, own.get()));
    node.launch = own.launch();
    node.argument.assign(own.argument().begin(), own.argument().end());
  }
  Check(cudaGraphLaunch(graph.executable.get(), stream));
}

}  // namespace proa::core::cuda
