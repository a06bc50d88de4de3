#pragma once

#include <memory>

#include "cpu/isa.h"
#include "runtime/lowering.h"

namespace proa::core::cpu {

/// What the name of each int16 kernel ends in.
inline constexpr std::string_view kInt16Suffix = "-int16";

/// Adds the tuned CPU kernels that a precision allows.
void RegisterKernels(KernelRegistry& registry, Isa isa, Precision precision = Precision::kFp32);

/// Chooses a kernel for each node, and joins those that can run tile by tile.
Lowering Lower(Graph& graph, Isa isa);

// Each returns null for a node that it does not cover.
std::unique_ptr<Kernel> MakeAdaptivePool(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeByteImageMap(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeByteMap(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeChain(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeConcat(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeDecodePixels(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeDepthwise(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeGridSample(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeImageChain(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeIntegerDepthwise(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeIntegerLayer(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeInterleave(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeInterpolate(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeLayerNorm(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeMoments(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakePool(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeReduce(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeResize(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeRoiAlign(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeSequencePool(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeShuffle(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeSlice(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeSoftmax(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeSparseMatMul(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeSpreadTaps(const Node& node, Isa isa);
std::unique_ptr<Kernel> MakeWideWinograd(const Node& node, Isa isa);

// Those of float products, which have an int16 form too.
std::unique_ptr<Kernel> MakeAttention(const Node& node, Isa isa, Precision precision);
std::unique_ptr<Kernel> MakeConv(const Node& node, Isa isa, Precision precision);
std::unique_ptr<Kernel> MakeConvTranspose(const Node& node, Isa isa, Precision precision);
std::unique_ptr<Kernel> MakeLinear(const Node& node, Isa isa, Precision precision);
std::unique_ptr<Kernel> MakeMatMul(const Node& node, Isa isa, Precision precision);
std::unique_ptr<Kernel> MakePeak(const Node& node, Isa isa, Precision precision);
std::unique_ptr<Kernel> MakeRecurrent(const Node& node, Isa isa, Precision precision);
std::unique_ptr<Kernel> MakeWinograd(const Node& node, Isa isa, Precision precision);

}  // namespace proa::core::cpu
