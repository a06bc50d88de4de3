// Sinks transposes towards the outputs until they meet and cancel. Converters wrap each image
// operator in a pair of them, so this is what makes a whole network channels-last.

#include <algorithm>

#include "ops/compose.h"
#include "ops/ordering.h"
#include "ops/padding.h"
#include "optimize/rewrite.h"

namespace proa::core {
namespace {

using compose::Reshaped;
using compose::Transposed;

/// Whether a transpose leaves the elements in their order, as it moves only axes of size 1.
bool KeepsOrder(const Dims& shape, Permutation perm, const Constraints& sizes) {
  std::erase_if(perm, [&](int64_t axis) { return sizes.Resolve(shape[axis]) == 1; });
  return std::ranges::is_sorted(perm);
}

Value MergeTransposes(Value root, GraphBuilder& b) {
  const Transpose* outer = ProducedBy<Transpose>(root);
  const Transpose* inner = outer != nullptr ? ProducedBy<Transpose>(OperandOf(root)) : nullptr;
  if (inner == nullptr) return {};
  return Transposed(b, OperandOf(OperandOf(root)), Permuted(inner->perm, outer->perm));
}

Value MergeReshapes(Value root, GraphBuilder& b) {
  if (ProducedBy<Reshape>(root) == nullptr) return {};
  const Value x = OperandOf(root);
  if (x.shape() == root.shape()) return x;
  return ProducedBy<Reshape>(x) != nullptr ? Reshaped(b, OperandOf(x), root.shape()) : Value();
}

/// The same operator for operands that have not been through `perm`, if it has one.
std::optional<Op> BeforeTranspose(const Op& op, const Permutation& perm) {
  // The builder would move an optional rounding back behind the transpose.
  if (const auto* cast = op.As<Cast>(); cast != nullptr && cast->optional) return std::nullopt;
  if (op.As<Unary>() || op.As<Binary>() || op.As<Compare>() || op.As<Where>() || op.As<Cast>()) {
    return op;
  }
  if (const auto* pad = op.As<Pad>()) {
    return Pad{pad->mode, Permuted(pad->before, Inverse(perm)),
               Permuted(pad->after, Inverse(perm))};
  }
  if (const auto* arg = op.As<ArgExtreme>())
    return ArgExtreme{perm[arg->axis], arg->largest, arg->last};
  if (const auto* concat = op.As<Concat>()) return Concat{perm[concat->axis]};
  if (const auto* slice = op.As<Slice>()) return Slice{Permuted(slice->axes, Inverse(perm))};
  if (const auto* reduce = op.As<Reduce>()) {
    Reduce moved = {reduce->fn, Permuted(perm, reduce->axes)};
    std::ranges::sort(moved.axes);
    return moved;
  }
  return std::nullopt;
}

/// f(transpose(x), ...) -> transpose(f(x, ...)), if that needs no new transposes at run time.
Value SinkTranspose(Value root, GraphBuilder& b) {
  const Node& node = *root.producer();
  const auto leader = std::ranges::find_if(node.inputs, [&](Value x) {
    return x && ProducedBy<Transpose>(x) != nullptr && x.rank() == root.rank();
  });
  if (leader == node.inputs.end()) return {};
  const Permutation perm = ProducedBy<Transpose>(*leader)->perm;
  const std::optional<Op> moved = BeforeTranspose(node.op, perm);
  if (!moved) return {};

  const Permutation undo = Inverse(perm);
  const auto is_transposed = [&](Value x) {
    return ProducedBy<Transpose>(x) != nullptr && ProducedBy<Transpose>(x)->perm == perm;
  };
  const auto at_full_rank = [&](Value x) {
    Dims shape = x.shape();
    shape.insert(shape.begin(), root.rank() - x.rank(), 1);
    return shape;
  };
  const auto is_free = [&](Value x) {
    return is_transposed(x) || x.constant() != nullptr ||
           KeepsOrder(at_full_rank(x), undo, b.sizes());
  };
  // It also pays to transpose a small part of a concatenation, such as a picture beside features.
  const Concat* concat = node.op.As<Concat>();
  Dim others = 0;
  for (const Value x : node.inputs) {
    if (!is_free(x) && concat == nullptr) return {};
    if (!is_free(x)) others = others + b.sizes().Resolve(x.dim(concat->axis));
  }
  if (others != 0 && others.upper() > root.dim(concat->axis).lower() / 4) return {};

  Values inputs;
  for (const Value x : node.inputs) {
    if (is_transposed(x)) {
      inputs.push_back(OperandOf(x));
    } else if (KeepsOrder(at_full_rank(x), undo, b.sizes())) {
      inputs.push_back(Reshaped(b, x, Permuted(at_full_rank(x), undo)));
    } else {
      inputs.push_back(Transposed(b, Reshaped(b, x, at_full_rank(x)), undo));
    }
  }
  return Transposed(b, b.Apply(*moved, std::move(inputs)), perm);
}

/// reshape(transpose(x)) -> transpose(reshape(x)), if each run of axes that the reshape regroups
/// was already a run in x.
Value SinkTransposeThroughReshape(Value root, GraphBuilder& b) {
  const Transpose* transpose =
      ProducedBy<Reshape>(root) != nullptr ? ProducedBy<Transpose>(OperandOf(root)) : nullptr;
  if (transpose == nullptr) return {};
  const Value x = OperandOf(OperandOf(root));
  const auto size_of = [&](int64_t axis) { return b.sizes().Resolve(x.dim(axis)); };
  Permutation sources = transpose->perm;
  std::erase_if(sources, [&](int64_t axis) { return size_of(axis) == 1; });
  const auto follows = [&](int64_t earlier, int64_t later) {
    const auto between = [&](int64_t axis) { return earlier < axis && axis < later; };
    return earlier < later && std::ranges::none_of(sources, between);
  };

  // For each axis of the result, the first axis of x in its run. A run closes when both sides have
  // the same product, and the side with the smaller one is found by dividing.
  std::vector<std::pair<int64_t, int64_t>> places;
  size_t next = 0;
  int64_t run = -1;
  Dim from = 1;
  Dim to = 1;
  for (int64_t axis = 0; axis < root.rank(); ++axis) {
    const Dim size = b.sizes().Resolve(root.dim(axis));
    if (from == to && size != 1) {
      if (next == sources.size()) return {};
      run = sources[next];
      from = size_of(sources[next++]);
      to = 1;
    }
    to = to * size;
    while (to != 0 && FloorDiv(from, to) * to != from) {
      if (next == sources.size() || !follows(sources[next - 1], sources[next])) return {};
      from = from * size_of(sources[next++]);
    }
    places.emplace_back(run, axis);
  }
  if (from != to || next != sources.size()) return {};

  std::ranges::sort(places);
  Permutation order;
  for (const auto& [first, axis] : places) order.push_back(axis);
  return Transposed(b, Reshaped(b, x, Permuted(root.shape(), order)), Inverse(order));
}

Value ReshapeUnitTranspose(Value root, GraphBuilder& b) {
  const Transpose* transpose = ProducedBy<Transpose>(root);
  if (transpose == nullptr || !KeepsOrder(OperandOf(root).shape(), transpose->perm, b.sizes())) {
    return {};
  }
  return Reshaped(b, OperandOf(root), root.shape());
}

}  // namespace

Rules LayoutRules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"merge transposes", MergeTransposes},
      {"merge reshapes", MergeReshapes},
      {"sink transpose", SinkTranspose},
      {"sink transpose through reshape", SinkTransposeThroughReshape},
  });
  return kRules;
}

// Apart from the rest, since such a transpose may yet cancel another.
Rules UnitTransposeRules() {
  static constexpr auto kRules =
      std::to_array<Rule>({{"reshape unit transpose", ReshapeUnitTranspose}});
  return kRules;
}

}  // namespace proa::core
