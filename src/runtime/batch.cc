#include "runtime/batch.h"

#include <algorithm>

#include "ops/edges.h"
#include "ops/integers.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/products.h"
#include "ops/reductions.h"
#include "ops/resampling.h"
#include "ops/spread.h"
#include "runtime/lowering.h"

namespace proa::core {
namespace {

template <class... Ops>
bool IsAnyOf(const Op& op) {
  return (... || (op.As<Ops>() != nullptr));
}

class Separator {
 public:
  explicit Separator(const SeparableBatch& batch) : batch_(&batch) {}

  bool Allows(const Constraint& constraint) const {
    const bool forbids_only_none = constraint.kind == Constraint::Kind::kAtLeast &&
                                   constraint.actual == batch_->size && constraint.wanted == 1;
    return forbids_only_none || !(Mentions(constraint.actual) || Mentions(constraint.wanted));
  }

  bool Allows(Value value) const {
    return std::ranges::none_of(std::span(value.shape()).subspan(IsBatched(value) ? 1 : 0),
                                [&](const Dim& size) { return Mentions(size); });
  }

  bool Allows(const Node& node) const {
    const auto is_batched = [&](Value value) { return IsBatched(value); };
    const auto mentions = [&](const Dim& size) { return Mentions(size); };
    if (node.op.steers_run() ||
        !std::ranges::all_of(node.outputs, [&](Value value) { return Allows(value); }))
      return false;
    if (std::ranges::none_of(node.inputs, is_batched) &&
        std::ranges::none_of(node.outputs, is_batched))
      return std::ranges::none_of(node.op.Parameters(), mentions);
    return !node.outputs.empty() && std::ranges::all_of(node.outputs, is_batched) &&
           KeepsItemsApart(node);
  }

 private:
  bool Mentions(const Dim& size) const {
    return std::ranges::binary_search(SymbolsOf(size), batch_->symbol);
  }
  bool IsBatched(Value value) const { return value && batch_->IsAxisOf(value.shape()); }

  /// If one of these had moved, joined or summed over the batch, that would show in a shape or in a
  /// constraint.
  bool KeepsItemsApart(const Node& node) const {
    const Op& op = node.op;
    if (const auto* slice = op.As<Slice>()) {
      return IsBatched(node.inputs[0]) && slice->axes[0].step == 1 && slice->axes[0].start == 0 &&
             std::ranges::none_of(slice->axes,
                                  [&](const auto& axis) { return Mentions(axis.start); });
    }
    if (IsAnyOf<Softmax, LayerNorm>(op)) return node.outputs[0].rank() >= 2;
    // The number of rows of each matrix has a say in how it is rounded.
    if (IsAnyOf<MatMul>(op)) return node.outputs[0].rank() >= 3;
    return IsAnyOf<Linear, Conv, ConvTranspose, IntegerLayer, Attention, Peak>(op) ||
           IsAnyOf<Pool, AdaptivePool, Resize, SpreadTaps, Reduce, Moments>(op) ||
           IsAnyOf<Unary, Binary, Chain, Compare, Where, Cast>(op) ||
           IsAnyOf<DecodePixels, Quantize, Dequantize, Reshape, Transpose, Concat>(op);
  }

  const SeparableBatch* batch_;
};

}  // namespace

std::optional<SeparableBatch> SeparableBatch::Of(const Graph& graph) {
  if (graph.inputs().empty() || graph.inputs()[0].value.rank() == 0) return std::nullopt;
  const Dim size = graph.inputs()[0].value.dim(0);
  if (size.constant()) return std::nullopt;
  SeparableBatch batch = {.size = size, .symbol = SymbolsOf(size)[0]};
  const Separator separator(batch);
  const auto allows = [&](const auto& part) { return separator.Allows(part); };
  if (!std::ranges::all_of(graph.constraints().all(), allows) ||
      !std::ranges::all_of(graph.inputs(), allows, &GraphInput::value) ||
      !std::ranges::all_of(graph.nodes(), allows))
    return std::nullopt;
  for (const Node& node : graph.nodes()) {
    for (const Value input : node.inputs) {
      if (input && Constants(input.shape())) batch.weight_bytes += TypicalBytes(graph, input);
    }
  }
  return batch;
}

int64_t SeparableBatch::ItemsPerPart(int64_t items, int64_t bytes, int threads) const {
  // A larger arena saves a little time, on fetching weights and on the threads' borders.
  const double part_bytes = std::max(weight_bytes / 4, threads * bytes_per_thread);
  if (static_cast<double>(bytes) <= part_bytes) return items;
  const auto fitting =
      static_cast<int64_t>(part_bytes / static_cast<double>(bytes) * static_cast<double>(items));
  return CeilDiv(items, CeilDiv(items, std::max<int64_t>(fitting, 1)));
}

}  // namespace proa::core
