#include "cuda/launchers.h"
#include "ops/spread.h"

namespace proa::core::cuda {
namespace {

ImagePair ImagesOf(const Call& call) {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  const int64_t quads = QuadsOf(y.columns());
  return {x.as(),
          y.as(),
          Int(y.rows() * quads),
          Int(y.columns()),
          Int(x.shape[1]),
          Int(x.shape[2]),
          quads,
          y.shape[1],
          y.shape[2]};
}

}  // namespace

std::unique_ptr<Kernel> MakePool(const Node& node, const Target&) {
  return KernelOf(Affinity::kDevice, [op = *node.op.As<Pool>()](const Call& call, Stream& stream) {
    Pooling p = {ImagesOf(call), op};
    p.pool.window = op.window.Resolved(p.x_height, p.x_width);
    stream.LaunchItems(p, p.items);
  });
}

std::unique_ptr<Kernel> MakeAdaptivePool(const Node& node, const Target&) {
  return KernelOf(Affinity::kDevice,
                  [kind = node.op.As<AdaptivePool>()->kind](const Call& call, Stream& stream) {
                    const Pooling p = {ImagesOf(call), {kind}, true};
                    stream.LaunchItems(p, p.items);
                  });
}

std::unique_ptr<Kernel> MakeResize(const Node& node, const Target&) {
  return KernelOf(Affinity::kEither,
                  [op = *node.op.As<Resize>()](const Call& call, Stream& stream) {
                    const Resizing p = {ImagesOf(call), op.scale[0], op.scale[1],
                                        op.mode,        op.mapping,  op.rounded_step};
                    stream.LaunchItems(p, p.items);
                  });
}

std::unique_ptr<Kernel> MakeSpreadTaps(const Node& node, const Target&) {
  return KernelOf(Affinity::kDevice,
                  [factor = node.op.As<SpreadTaps>()->factor](const Call& call, Stream& stream) {
                    Int(call.inputs[0].size());  // Throws unless the kernel can index it.
                    const TapSpreading p = {ImagesOf(call), call.Optional(1).as(), factor};
                    stream.LaunchItems(p, p.items);
                  });
}

}  // namespace proa::core::cuda
