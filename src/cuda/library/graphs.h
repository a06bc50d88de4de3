#pragma once

#include <vector>

#include "cuda/library/support.h"
#include "cuda/table.h"

namespace proa::core::cuda {

/// Launches batches of kernels as CUDA graphs.
///
/// Each graph is a plain chain of kernel nodes, built without stream capture. So it serves any
/// batch of its length, and a new shape only updates the nodes whose launch has changed.
class Graphs {
 public:
  /// `overlaps` lets each kernel be put in place early, which needs compute capability 9.0.
  explicit Graphs(bool overlaps) : overlaps_(overlaps) {}

  void Launch(const ProaCudaBatch& batch, cudaStream_t stream);

 private:
  struct Node {
    cudaGraphNode_t handle;
    /// What the executable graph now holds.
    ProaCudaLaunch launch;
    std::vector<std::byte> argument;
  };

  struct Graph {
    /// Kept, since an update names a node of this one.
    Owned<cudaGraph_t> source;
    Owned<cudaGraphExec_t> executable;
    std::vector<Node> nodes;
  };

  Graph Build(const ProaCudaBatch& batch) const;

  bool overlaps_;
  RecentlyUsed<std::pair<uint32_t, size_t>, Graph, 512> graphs_;
};

}  // namespace proa::core::cuda
