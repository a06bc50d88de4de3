#include "cuda/launchers.h"
#include "ops/products.h"

namespace proa::core::cuda {
namespace {

/// The shared memory that every GPU gives a block.
constexpr int64_t kSharedFloats = 48 * 1024 / sizeof(float);

bool IsAtMost(const Dim& size, int64_t limit) { return size.constant() && size.offset() <= limit; }

}  // namespace

std::unique_ptr<Kernel> MakeAttention(const Node& node, const Target&) {
  if (!IsAtMost(node.inputs[1].dim(3), FusedAttention::kMaxDepth) ||
      !IsAtMost(node.inputs[2].dim(3), FusedAttention::kMaxDepth))
    return nullptr;
  return KernelOf(Affinity::kDevice, [scale = node.op.As<Attention>()->scale](const Call& call,
                                                                              Stream& stream) {
    const View key = call.inputs[1];
    const View mask = call.Optional(3);
    const View y = call.outputs[0];
    FusedAttention p = {.query = call.inputs[0].as(),
                        .key = key.as(),
                        .value = call.inputs[2].as(),
                        .mask = mask.as(),
                        .y = y.as(),
                        .scale = scale,
                        .queries = Int(y.shape[1]),
                        .keys = Int(key.shape[1]),
                        .depth = Int(key.columns()),
                        .value_depth = Int(y.columns()),
                        .heads = y.shape[2],
                        .query_tiles = CeilDiv(y.shape[1], FusedAttention::kQueries)};
    const PerAxis strides = BroadcastStrides(mask.shape, 4);
    std::transform(strides.begin(), strides.begin() + 4, p.mask_strides, Int);
    stream.Launch(p, {y.shape[0] * y.shape[2] * p.query_tiles.value, 1, p.SharedFloats()});
  });
}

std::unique_ptr<Kernel> MakeRecurrent(const Node& node, const Target&) {
  const Recurrent& op = *node.op.As<Recurrent>();
  Recurrence cell = {.units = 1,
                     .gates = Int(op.gates()),
                     .gate = op.gate,
                     .candidate = op.candidate,
                     .output = op.output,
                     .clip = op.clip,
                     .cell = op.cell,
                     .is_backward = {op.IsBackward(0), op.IsBackward(1)},
                     .complements = op.complements};
  for (int gate = 0; gate < cell.gates; ++gate) cell.places[gate] = Int(op.PlaceOf(gate));
  if (!IsAtMost(node.inputs[Recurrent::kWeights].dim(1), kSharedFloats / cell.SharedFloats()) ||
      !IsImplemented(op.gate) || !IsImplemented(op.candidate) || !IsImplemented(op.output)) {
    return nullptr;
  }
  const auto launch = [cell](const Call& call, Stream& stream) {
    const RecurrentBatch batch(call);
    const View products = call.inputs[Recurrent::kProducts];
    const View weights = call.inputs[Recurrent::kWeights];
    const auto output = [&](size_t i) {
      return i < call.outputs.size() ? call.outputs[i].as() : nullptr;
    };
    Recurrence p = cell;
    p.products = products.as();
    p.weights = weights.as();
    p.first_hidden = call.Optional(Recurrent::kHidden).as();
    p.first_cell = call.Optional(Recurrent::kCell).as();
    p.extra = call.Optional(Recurrent::kExtra).as();
    p.spans = stream.Table<int>(2 * batch.size(), [&](int64_t i) {
      const RecurrentBatch::Walk walk = batch.WalkOf(i / 2, /*backward=*/false);
      return static_cast<int>(i % 2 == 0 ? walk.first : walk.length);
    });
    p.hiddens = output(0);
    p.last_hidden = output(1);
    p.last_cell = output(2);
    p.cells = output(3);
    p.units = Int(weights.shape[1]);
    p.row_step = products.rank() == 2 ? 1 : Int(batch.size());
    p.padded_steps = products.rank() == 2 ? 0 : Int(products.shape[0]);
    stream.Launch(p, {batch.size(), weights.shape[0], p.SharedFloats()});
  };
  return KernelOf(Affinity::kDevice, launch, Recurrent::kLengths);
}

std::unique_ptr<Kernel> MakeSequencePool(const Node& node, const Target&) {
  constexpr size_t kEnds = 1;
  const auto launch = [op = *node.op.As<SequencePool>()](const Call& call, Stream& stream) {
    using Sequence = SequencePooling::Sequence;
    const View x = call.inputs[0];
    const View y = call.outputs[0];
    const Sequences sequences(call.inputs[kEnds], x.shape[0]);
    const Sequence* table = stream.Table<Sequence>(sequences.size(), [&](int64_t i) {
      const Range rows = op.Counted(sequences[i]);
      return Sequence{Int(rows.begin), Int(rows.end), op.Factor(rows.size())};
    });
    stream.LaunchItems(SequencePooling{x.as(), table, y.as(), Int(y.size()), y.size() / y.shape[0],
                                       op.empty, op.fn == SequencePool::Fn::kMax},
                       y.size());
  };
  return KernelOf(Affinity::kEither, launch, kEnds);
}

}  // namespace proa::core::cuda
