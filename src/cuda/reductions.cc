#include "cuda/launchers.h"
#include "ops/lines.h"
#include "ops/ordering.h"

namespace proa::core::cuda {
namespace {

/// Over the axes [first, end) of `x`.
void LaunchReduction(Stream& stream, Reduce::Fn fn, const View& x, size_t first, size_t end,
                     float* y, const float* centers = nullptr) {
  // Fewer would not pay for a thread.
  constexpr int64_t kLeastTerms = 4;
  const int64_t length = core::Product(x.shape.subspan(first, end - first));
  const int64_t inner = core::Product(x.shape.subspan(end));
  const int64_t quads = QuadsOf(inner);
  // Eight neighbouring quads are a whole line of the cache.
  const int phases = PowerOfTwo(length / kLeastTerms, kBlock / PowerOfTwo(quads, 8));
  Reduction p = {x.as(),
                 centers,
                 y,
                 fn,
                 Int(core::Product(x.shape.first(first)) * quads),
                 Int(length),
                 Int(inner),
                 quads,
                 kBlock / phases};
  const Stream::Grid grid = ShareOut(stream, p);
  stream.Launch(p, grid);
}

}  // namespace

LineSet LinesOf(const View& x, size_t axis) {
  constexpr int64_t kLongLine = 1024;
  const Lines lines(x.shape, static_cast<int64_t>(axis));
  const int team = lines.step >= kWarp         ? 1
                   : lines.length >= kLongLine ? kBlock
                                               : PowerOfTwo(lines.length / 2, kWarp);
  return {x.as(), Int(lines.count), Int(lines.length), lines.step, team};
}

Stream::Grid ShareOut(Stream& stream, Reduction& p) {
  // A thread needs this many terms to pay for a shared sum, and adds up at most so many shares.
  constexpr int64_t kLeastTerms = 8;
  constexpr int64_t kMostShares = 16;
  const int64_t phases = kBlock / p.lanes;
  const int64_t blocks = CeilDiv(p.items, p.lanes);
  const int64_t shares = std::min({4 * stream.multiprocessors() / blocks,
                                   p.length / (phases * kLeastTerms), phases * kMostShares});
  p.length_per_share = Int(std::max<int64_t>(CeilDiv(p.length, std::max<int64_t>(shares, 1)), 1));
  const Stream::Grid grid = {blocks, std::max<int64_t>(CeilDiv(p.length, p.length_per_share), 1)};
  p.shares = stream.SharesFor(grid, p.lanes * 4);
  return grid;
}

std::unique_ptr<Kernel> MakeReduce(const Node& node, const Target&) {
  const Reduce& op = *node.op.As<Reduce>();
  const size_t first = op.axes.front();
  const size_t end = op.axes.back() + 1;
  if (!ReadsFloats(node) || op.fn == Reduce::Fn::kProduct || end - first != op.axes.size())
    return nullptr;
  return KernelOf(Affinity::kEither, [fn = op.fn, first, end](const Call& call, Stream& stream) {
    LaunchReduction(stream, fn, call.inputs[0], first, end, call.outputs[0].as());
  });
}

std::unique_ptr<Kernel> MakeMoments(const Node&, const Target&) {
  return KernelOf(Affinity::kDevice, [](const Call& call, Stream& stream) {
    const View x = call.inputs[0];
    float* means = call.outputs[0].as();
    LaunchReduction(stream, Reduce::Fn::kMean, x, 1, x.rank() - 1, means);
    LaunchReduction(stream, Reduce::Fn::kMean, x, 1, x.rank() - 1, call.outputs[1].as(), means);
  });
}

std::unique_ptr<Kernel> MakeSoftmax(const Node&, const Target&) {
  return KernelOf(Affinity::kEither, [](const Call& call, Stream& stream) {
    const View x = call.inputs[0];
    LaunchLines(stream, LineSoftmax{LinesOf(x, x.rank() - 1), call.outputs[0].as()});
  });
}

std::unique_ptr<Kernel> MakeLayerNorm(const Node& node, const Target&) {
  return KernelOf(Affinity::kEither, [epsilon = node.op.As<LayerNorm>()->epsilon](const Call& call,
                                                                                  Stream& stream) {
    const View x = call.inputs[0];
    LaunchLines(stream, LineNorm{LinesOf(x, x.rank() - 1), call.inputs[1].as(), call.inputs[2].as(),
                                 call.outputs[0].as(), epsilon});
  });
}

std::unique_ptr<Kernel> MakeArgExtreme(const Node& node, const Target&) {
  if (!ReadsFloats(node)) return nullptr;
  return KernelOf(
      Affinity::kEither, [op = *node.op.As<ArgExtreme>()](const Call& call, Stream& stream) {
        LaunchLines(stream, LineExtreme{LinesOf(call.inputs[0], op.axis),
                                        call.outputs[0].as<int64_t>(), op.largest, op.last});
      });
}

}  // namespace proa::core::cuda
