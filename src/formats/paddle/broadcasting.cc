#include "formats/paddle/converters.h"
#include "ops/compose_broadcasting.h"

// Operators that repeat their operands.

namespace proa::core::paddle {
namespace {

/// A size of -1 keeps that of `x`.
Value Expanded(GraphBuilder& b, Value x, Dims shape) {
  Require(std::ssize(shape) >= x.rank(), "cannot expand {} to {}", x.type(), Listed(shape));
  for (int64_t back = 1; back <= x.rank(); ++back) {
    Dim& size = shape[shape.size() - back];
    size = IfPositive(size + 1, size, x.dim(-back));
  }
  return compose::Stretched(b, x, shape);
}

void ConvertExpand(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  op.SetOutput(Expanded(b, x, op.Sizes("shape", {"Shape", "expand_shapes_tensor"})));
}

void ConvertExpandAs(Site& op, GraphBuilder& b) {
  Dims shape = op.Sizes("target_shape");
  for (const std::string_view slot : {"target_tensor", "Y"}) {
    if (const Value like = op.Optional(slot)) shape = like.shape();
  }
  op.SetOutput(Expanded(b, op.Input("X"), std::move(shape)));
}

/// The shorter of the shape and the counts gets leading 1s.
void Tile(Site& op, GraphBuilder& b, Dims counts) {
  const Value x = op.Input("X");
  const int64_t rank = std::max(x.rank(), std::ssize(counts));
  counts.insert(counts.begin(), rank - std::ssize(counts), 1);
  op.SetOutput(compose::Tiled(b, compose::AlignToAxis(b, x, rank - x.rank(), rank), counts));
}

void ConvertTile(Site& op, GraphBuilder& b) {
  Tile(op, b, op.Sizes("repeat_times", {"RepeatTimes", "repeat_times_tensor"}));
}

// What Paddle 1 called expanding is tiling.

void ConvertExpandV1(Site& op, GraphBuilder& b) {
  Tile(op, b, op.Sizes("expand_times", {"ExpandTimes", "expand_times_tensor"}));
}

void ConvertExpandAsV1(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const Dims shape = op.Input("target_tensor").shape();
  Dims counts;
  for (const Dim& size : shape) counts.push_back(FloorDiv(size, x.dim(std::ssize(counts))));
  op.SetOutput(compose::Reshaped(b, compose::Tiled(b, x, counts), shape));
}

void ConvertBroadcastTensors(Site& op, GraphBuilder& b) {
  op.SetOutputs("Out", compose::BroadcastTogether(b, op.Inputs("X")));
}

void ConvertMeshgrid(Site& op, GraphBuilder& b) {
  op.SetOutputs("Out", compose::Grid(b, op.Inputs("X")));
}

}  // namespace

Family BroadcastingConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"broadcast_tensors", ConvertBroadcastTensors},
      {"expand", ConvertExpandV1},
      {"expand_as", ConvertExpandAsV1},
      {"expand_as_v2", ConvertExpandAs},
      {"expand_v2", ConvertExpand},
      {"meshgrid", ConvertMeshgrid},
      {"tile", ConvertTile},
  };
  return kTable;
}

Signatures BroadcastingSignatures() {
  static constexpr PirSignature kTable[] = {
      {"broadcast_tensors"},
      {"expand", "expand_v2", "X shape"},
      {"expand_as", "expand_as_v2", "X Y"},
      {"meshgrid"},
      {"tile", "tile", "X repeat_times"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
