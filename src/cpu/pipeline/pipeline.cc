#include "cpu/pipeline/pipeline.h"

#include <algorithm>
#include <unordered_map>

#include "base/stopwatch.h"
#include "cpu/pipeline/slider.h"
#include "cpu/pipeline/slots.h"

namespace proa::core::cpu {
namespace {

const ImageKernel* ImageKernelOf(const LoweredNode& lowered) {
  return dynamic_cast<const ImageKernel*>(lowered.choice.kernel.get());
}

class Pipeline final : public Schedule {
 public:
  Pipeline(const std::vector<LoweredNode>& nodes, GroupChooser choose_group)
      : choose_group_(choose_group) {
    for (const LoweredNode& lowered : nodes)
      links_.push_back({ImageKernelOf(lowered), nodes.size(), 0});
    for (size_t i = 0; i + 1 < nodes.size(); ++i) {
      const Value result = nodes[i].node->outputs[0];
      const Node* reader = result.users()[0];
      links_[i].reader = std::ranges::find(nodes, reader, &LoweredNode::node) - nodes.begin();
      links_[i].operand = std::ranges::find(reader->inputs, result) - reader->inputs.begin();
    }
  }

  void Run(std::span<const Call> calls, std::span<Share> shares) const override {
    Workers& workers = calls[0].workers;
    // Raw storage, so that a short pipeline does not clear room for the longest.
    alignas(Member) std::array<std::byte, kMaxMembers * sizeof(Member)> storage;
    const std::span members(reinterpret_cast<Member*>(storage.data()), links_.size());
    for (size_t i = 0; i < members.size(); ++i) {
      const auto [kernel, reader, operand] = links_[i];
      Member* member = new (&members[i]) Member{kernel, reader, operand, Images::Of(calls[i]), {}};
      member->traits = kernel->TraitsFor(member->images);
    }

    // Each member that a later group leaves out is the root of a group of its own.
    PerMember<std::bitset<kMaxMembers>> groups;
    std::bitset<kMaxMembers> grouped;
    for (size_t i = members.size(); i-- > 0;) {
      if (!grouped[i]) grouped |= groups[i] = choose_group_(members, i, workers).includes;
    }
    PlaceValuesBetween(groups, members, workers);

    for (size_t i = 0; i < members.size(); ++i) {
      if (groups[i].count() > 1) {
        RunDepthFirst({members, i, groups[i]}, workers, shares);
      } else if (groups[i].any()) {
        const Stopwatch stopwatch(!shares.empty());
        members[i].kernel->RunWhole(members[i].images, members[i].traits, workers);
        if (!shares.empty()) shares[i].time += stopwatch.Seconds() * workers.threads();
      }
      const int64_t tasks = shares.empty() ? 0 : workers.TakeMostTasks();
      for (size_t member = 0; member < shares.size(); ++member) {
        if (groups[i][member]) shares[member].tasks = tasks;
      }
    }
  }

 private:
  struct Link {
    const ImageKernel* kernel;
    size_t reader;
    size_t operand;
  };

  /// Gives memory to the results of all groups but the last, which exist whole.
  static void PlaceValuesBetween(const PerMember<std::bitset<kMaxMembers>>& groups,
                                 std::span<Member> members, Workers& workers) {
    Slots slots;
    for (size_t i = 0; i + 1 < members.size(); ++i) {
      if (groups[i].none()) continue;
      const Image& image = members[i].images.output;
      slots.Take(i, image.FloatsFor(image.batch * image.batch_stride));
      for (size_t earlier = 0; earlier < i; ++earlier) {
        if (groups[earlier].any() && groups[i][members[earlier].reader]) slots.Free(earlier);
      }
    }
    float* memory = workers.SharedScratch(slots.floats());
    for (size_t i = 0; i + 1 < members.size(); ++i) {
      if (groups[i].none()) continue;
      Member& member = members[i];
      member.images.output.data = memory + slots.OffsetOf(i);
      members[member.reader].images.inputs[member.operand] = member.images.output;
    }
  }

  GroupChooser choose_group_;
  std::vector<Link> links_;
};

}  // namespace

Lowering FormPipelines(Lowering lowering, GroupChooser choose_group) {
  // The units whose last node is an image kernel, by its result.
  std::unordered_map<Value, LoweredUnit*, Value::Hash> joinable;
  for (LoweredUnit& unit : lowering) {
    const ImageKernel* kernel = ImageKernelOf(unit.nodes.back());
    const Node& node = *unit.nodes.back().node;
    if (kernel == nullptr || node.outputs[0].rank() != 4) continue;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const auto found = joinable.find(node.inputs[i]);
      if (found == joinable.end() || !node.inputs[i].HasSoleUse() || !kernel->ReadsByRegion(i))
        continue;
      std::vector<LoweredNode>& earlier = found->second->nodes;
      if (earlier.size() + unit.nodes.size() > kMaxMembers) continue;
      unit.nodes.insert(unit.nodes.end() - 1, std::make_move_iterator(earlier.begin()),
                        std::make_move_iterator(earlier.end()));
      earlier.clear();
    }
    joinable[node.outputs[0]] = &unit;
  }
  std::erase_if(lowering, [](const LoweredUnit& unit) { return unit.nodes.empty(); });
  for (LoweredUnit& unit : lowering) {
    if (unit.nodes.size() > 1) unit.schedule = std::make_unique<Pipeline>(unit.nodes, choose_group);
  }
  return lowering;
}

}  // namespace proa::core::cpu
