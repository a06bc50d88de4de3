#pragma once

#include "cuda/geometry.h"
#include "cuda/stream.h"
#include "runtime/kernel.h"

// For each operator, the host's half of its kernel: what it covers, and which launches a call
// becomes. Each function returns null for a node that it does not cover.

namespace proa::core::cuda {

struct Target {
  const Gpu* gpu;
  Math math;
};

using Launcher = std::function<void(const Call&, Stream&)>;

std::unique_ptr<Kernel> KernelOf(Affinity affinity, Launcher launcher,
                                 std::optional<size_t> host_operand = {});

/// Whether kernels/functions.h has it.
inline bool IsImplemented(const Unary& f) { return f.fn <= Unary::Fn::kCos; }
inline bool IsImplemented(Binary f) { return f.fn <= Binary::Fn::kPRelu; }

inline bool ReadsFloats(const Node& node) { return node.inputs[0].dtype() == DType::kFloat32; }

/// For a call whose operands are a Linear's, with the result going to `outlet`.
void LaunchLinear(Stream& stream, const Call& call, const Outlet& outlet, Math math);

/// The lines along an axis, and a launch with a team for each.
LineSet LinesOf(const View& x, size_t axis);
void LaunchLines(Stream& stream, const auto& kernel) {
  stream.Launch(kernel, {CeilDiv(kernel.count, kBlock / kernel.team)});
}

/// Splits the terms among blocks if the results alone would not fill the GPU.
Stream::Grid ShareOut(Stream& stream, Reduction& reduction);

using Maker = std::unique_ptr<Kernel>(const Node&, const Target&);

Maker MakeLinear, MakeConv, MakeDepthwise, MakeConvTranspose, MakeMatMul;
Maker MakeChain;
Maker MakeDecodePixels, MakePeak;
Maker MakeTranspose, MakeSlice, MakeExpand, MakeConcat, MakeGather, MakePad;
Maker MakePool, MakeAdaptivePool, MakeResize, MakeSpreadTaps;
Maker MakeReduce, MakeMoments, MakeSoftmax, MakeLayerNorm, MakeArgExtreme;
Maker MakeAttention, MakeRecurrent, MakeSequencePool;

}  // namespace proa::core::cuda
