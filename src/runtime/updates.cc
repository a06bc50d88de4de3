#include "runtime/updates.h"

#include <algorithm>
#include <unordered_map>

#include "ops/control.h"
#include "ops/movement.h"

namespace proa::core {
namespace {

using Kind = Boundary::Kind;

struct Use {
  const Node* node;
  Value value;
};

/// Each use of a value's memory, under any shape.
std::vector<Use> UsesOf(Value value) {
  std::vector<Use> uses;
  for (Values shapes = {value}; !shapes.empty();) {
    const Value x = shapes.back();
    shapes.pop_back();
    for (const Node* user : x.users()) {
      user->op.As<Reshape>() != nullptr ? shapes.push_back(user->outputs[0])
                                        : uses.push_back({user, x});
    }
  }
  return uses;
}

/// Where each node runs.
class Order {
 public:
  explicit Order(const Lowering& lowering) {
    Region region = 0;
    for (int64_t unit = 0; unit < std::ssize(lowering); ++unit) {
      for (const LoweredNode& lowered : lowering[unit].nodes) {
        const Node& node = *lowered.node;
        // A boundary reads its operands in the region before it.
        places_[&node] = {unit, region};
        if (const auto* boundary = node.op.As<Boundary>()) Cross(*boundary, region);
        region = node.region;
      }
    }
  }

  /// The innermost loop around a node.
  Region LoopOf(const Node& node) { return regions_[node.region].loop; }

  /// Whether a turn that gets to `writer` has no more need of what `reader` reads.
  bool IsDone(const Node& reader, const Node& writer) {
    const auto [unit, region] = places_.at(&reader);
    if (regions_[writer.region].other_arm == region) return true;
    // The end of a region may pass the memory on.
    const auto* boundary = reader.op.As<Boundary>();
    return unit < places_.at(&writer).unit && (boundary == nullptr || !boundary->closes());
  }

 private:
  struct Place {
    int64_t unit;
    Region region;
  };

  struct Surroundings {
    Region loop = 0;
    std::optional<Region> other_arm;
  };

  void Cross(const Boundary& boundary, Region before) {
    if (!boundary.opens()) return;
    const Region loop = boundary.kind == Kind::kLoop ? boundary.region : regions_[before].loop;
    regions_[boundary.region].loop = loop;
    if (boundary.kind != Kind::kElse) return;
    regions_[boundary.region].other_arm = before;
    regions_[before].other_arm = boundary.region;
  }

  std::unordered_map<const Node*, Place> places_;
  std::unordered_map<Region, Surroundings> regions_;
};

}  // namespace

std::unordered_set<const Node*> FindInPlaceUpdates(const Lowering& lowering) {
  // Values in memory that a loop owns, each with that loop.
  std::vector<std::pair<Value, Region>> owned;
  std::unordered_set<const Node*> able;
  for (const LoweredUnit& unit : lowering) {
    const Node& node = *unit.nodes.back().node;
    // An operator speaks only for its reference: other kernels count on separate outputs.
    if (node.op.updates_in_place() && unit.nodes.back().choice.name == kPortable)
      able.insert(&node);
    const auto* boundary = node.op.As<Boundary>();
    if (boundary == nullptr || boundary->kind != Kind::kLoop) continue;
    for (const Value carried : node.outputs) owned.emplace_back(carried, node.region);
  }
  std::unordered_set<const Node*> updates;
  if (owned.empty()) return updates;

  Order order(lowering);
  while (!owned.empty()) {
    const auto [value, loop] = owned.back();
    owned.pop_back();
    const std::vector<Use> uses = UsesOf(value);
    for (const Use& use : uses) {
      const Node& writer = *use.node;
      const auto is_done = [&](const Use& other) {
        return &other == &use || order.IsDone(*other.node, writer);
      };
      if (able.contains(&writer) && writer.inputs[0] == use.value && order.LoopOf(writer) == loop &&
          std::ranges::all_of(uses, is_done)) {
        updates.insert(&writer);
        owned.emplace_back(writer.outputs[0], loop);
      }
    }
  }
  return updates;
}

}  // namespace proa::core
