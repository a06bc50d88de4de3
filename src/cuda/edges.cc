#include "cuda/launchers.h"

namespace proa::core::cuda {

std::unique_ptr<Kernel> MakeDecodePixels(const Node& node, const Target&) {
  const DecodePixels& op = *node.op.As<DecodePixels>();
  PixelDecoding decoding = {.channels = op.channels()};
  for (int channel = 0; channel < op.channels(); ++channel) {
    decoding.sources[channel] = Int(op.SourceOf(channel) - channel);
    decoding.gain[channel] = op.gain[channel];
    decoding.offset[channel] = op.offset[channel];
  }
  return KernelOf(Affinity::kEither, [decoding](const Call& call, Stream& stream) {
    PixelDecoding p = decoding;
    p.x = call.inputs[0].as<uint8_t>();
    p.y = call.outputs[0].as();
    p.elements = Int(call.outputs[0].size());
    stream.LaunchItems(p, p.elements);
  });
}

std::unique_ptr<Kernel> MakePeak(const Node& node, const Target& target) {
  const auto launch = [softmax = node.op.As<Peak>()->softmax, math = target.math](const Call& call,
                                                                                  Stream& stream) {
    View scores = call.inputs[0];
    const View weights = call.Optional(kLayerWeights);
    const std::array shape = {scores.rows(), weights.columns()};
    if (weights) {
      scores = {stream.Intermediate(Int(CheckedMul(shape[0], shape[1]))), DType::kFloat32, shape,
                true};
      LaunchLinear(stream, call, {scores.as(), call.Optional(kLayerBias).as()}, math);
    }
    LineExtreme p = {LinesOf(scores, scores.rank() - 1), call.outputs[0].as<int64_t>()};
    p.values = call.outputs[1].as();
    p.softmax = softmax;
    LaunchLines(stream, p);
  };
  return KernelOf(node.Optional(kLayerWeights) ? Affinity::kDevice : Affinity::kEither, launch);
}

}  // namespace proa::core::cuda
