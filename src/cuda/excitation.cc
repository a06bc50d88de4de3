#include "cuda/excitation.h"

#include "cuda/launchers.h"

namespace proa::core::cuda {
namespace {

/// One block reads more than this more slowly than a launch of many blocks starts.
constexpr int64_t kMostWeights = 12'000;

int LanesFor(int64_t floats) {
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(QuadsOf(floats))));
}

class ExcitationSchedule final : public Schedule {
 public:
  explicit ExcitationSchedule(std::span<const LoweredNode> nodes) {
    for (const LoweredNode& layer : nodes.subspan(1))
      activations_.push_back(layer.node->op.As<Linear>()->epilogue.activation);
  }

  void Run(std::span<const Call> calls, std::span<Share> shares) const override {
    const View x = calls[0].inputs[0];
    const int lanes = LanesFor(x.columns());
    Excitation p = {{.x = x.as(),
                     .y = calls.back().outputs[0].as(),
                     .fn = Reduce::Fn::kMean,
                     .items = Int(x.shape[0] * lanes),
                     .length = Int(Int(x.size()) / x.shape[0] / x.columns()),
                     .inner = Int(x.columns()),
                     .quads = lanes,
                     .lanes = lanes}};
    for (const Call& call : calls.subspan(1)) {
      const View weights = call.inputs[kLayerWeights];
      p.layers[p.layer_count] = {weights.as(), call.Optional(kLayerBias).as(),
                                 activations_[p.layer_count], Int(weights.columns()),
                                 LanesFor(weights.columns())};
      ++p.layer_count;
    }
    auto& stream = static_cast<Stream&>(*calls[0].queue);
    const Stream::Grid grid = ShareOut(stream, p);
    stream.Launch(p, grid);
    if (!shares.empty()) shares[0].time += 1;
  }

 private:
  std::vector<Unary> activations_;
};

bool IsNarrow(Value x) {
  const std::optional<int64_t> width = x.dim(-1).constant();
  return width && *width > 0 && *width <= Excitation::kMaxWidth;
}

/// A user's kernel has another name.
bool Runs(const LoweredUnit& unit, std::string_view kernel) {
  return unit.nodes.back().on_device && unit.nodes.back().choice.name == kernel;
}

bool IsSqueeze(const Node& node) {
  const auto* reduce = node.op.As<Reduce>();
  return reduce != nullptr && reduce->fn == Reduce::Fn::kMean && reduce->axes.front() == 1 &&
         reduce->axes.back() == node.inputs[0].rank() - 2 && IsNarrow(node.inputs[0]);
}

bool IsSmallLayer(const Node& node) {
  const View weights = ConstantOperand(node, kLayerWeights);
  return node.op.As<Linear>() != nullptr && weights && weights.size() <= kMostWeights &&
         IsNarrow(node.outputs[0]) && !node.Optional(kLayerResidual) && !node.Optional(kLayerGate);
}

}  // namespace

Lowering FuseExcitations(Lowering lowering) {
  // The units that can take another layer, by their result.
  std::unordered_map<Value, LoweredUnit*, Value::Hash> open;
  std::vector<LoweredUnit*> fused;
  for (LoweredUnit& unit : lowering) {
    const Node& node = *unit.nodes.back().node;
    if (Runs(unit, "linear") && IsSmallLayer(node) && open.contains(node.inputs[0]) &&
        node.inputs[0].HasSoleUse()) {
      std::vector<LoweredNode> nodes = std::exchange(open[node.inputs[0]]->nodes, {});
      nodes.push_back(std::move(unit.nodes.back()));
      unit.nodes = std::move(nodes);
      fused.push_back(&unit);
    } else if (!Runs(unit, "reduce") || !IsSqueeze(node)) {
      continue;
    }
    if (unit.nodes.size() <= Excitation::kMaxLayers) open[node.outputs[0]] = &unit;
  }
  for (LoweredUnit* unit : fused) {
    if (unit->nodes.empty()) continue;
    for (LoweredNode& lowered : unit->nodes) lowered.choice.name = "excitation";
    unit->schedule = std::make_unique<ExcitationSchedule>(unit->nodes);
  }
  std::erase_if(lowering, [](const LoweredUnit& unit) { return unit.nodes.empty(); });
  return lowering;
}

}  // namespace proa::core::cuda
