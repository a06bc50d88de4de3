#include "cpu/pipeline/pipeline.h"

#include "cpu/kernels.h"
#include "runtime/context.h"
#include "support/cases.h"

namespace proa::core::testing {
namespace {

using cpu::Group;
using cpu::Member;

/// Groups members whatever the cost, but cuts the pipeline after every `kLongest` of them.
template <size_t kLongest>
Group Greedy(std::span<const Member> members, size_t root, const Workers&) {
  Group group = {members, root, std::bitset<cpu::kMaxMembers>().set(root)};
  for (size_t i = root; i-- > 0 && group.includes.count() < kLongest;) {
    group.includes[i] = group.includes[members[i].reader];
  }
  return group;
}

struct Outcome {
  Tensor result;
  size_t memory;
};

/// With no chooser, each node runs on its own.
Outcome RunWith(Network& net, cpu::GroupChooser chooser, int threads) {
  KernelRegistry registry;
  cpu::RegisterKernels(registry, cpu::ChooseIsa(""));
  Lowering lowering = ChooseKernels(net.graph, registry);
  if (chooser != nullptr) lowering = cpu::FormPipelines(std::move(lowering), chooser);
  const Plan plan = MakePlan(net.graph, std::move(lowering));
  ThreadPool pool(threads);
  Context context(plan, &pool);
  Tensor result = context.Run(net.InputViews())[0];
  return {std::move(result), context.MemoryBytes()};
}

TEST(Pipeline, GivesTheBitsOfLayerByLayerExecution) {
  for (int seed = 0; seed < 150 && !HasFailure(); ++seed) {
    const auto run = [seed](cpu::GroupChooser chooser, int threads) {
      Network net(seed);
      AddRandomImageNetwork(net);
      return RunWith(net, chooser, threads).result;
    };
    SCOPED_TRACE(seed);
    const Tensor expected = run(nullptr, 1);
    EXPECT_TRUE(SameBits(run(Greedy<cpu::kMaxMembers>, 1), expected));
    EXPECT_TRUE(SameBits(run(Greedy<cpu::kMaxMembers>, 6), expected));
    EXPECT_TRUE(SameBits(run(Greedy<3>, 2), expected));
    EXPECT_TRUE(SameBits(run(cpu::GrowGroup, 2), expected));
  }
}

TEST(Pipeline, NeverHoldsALargeInnerValueWhole) {
  constexpr int64_t kSide = 400;
  constexpr int64_t kWide = 64;
  const auto run = [](cpu::GroupChooser chooser) {
    Network net;
    const WindowAxis axis = {3, 1, 1, 1, 1};
    Value x = net.b.Apply(Linear{}, {net.Input({1, kSide, kSide, 2}), net.Weights({2, kWide})});
    x = net.b.Apply(Conv{{axis, axis}, kWide}, {x, net.Weights({3, 3, 1, kWide})});
    net.Output(net.b.Apply(Linear{}, {x, net.Weights({kWide, 2})}));
    return RunWith(net, chooser, 2);
  };
  const Outcome apart = run(nullptr);
  const Outcome together = run(cpu::GrowGroup);
  EXPECT_TRUE(SameBits(together.result, apart.result));
  constexpr size_t kInnerBytes = kSide * kSide * kWide * sizeof(float);
  EXPECT_GE(apart.memory, 2 * kInnerBytes);
  EXPECT_LE(together.memory, kInnerBytes / 8);
}

TEST(Pipeline, IsCutWhereItWouldGrowTooLong) {
  const auto run = [](cpu::GroupChooser chooser) {
    Network net;
    Value x = net.Input({1, 9, 40, 4});
    for (size_t i = 0; i < 3 * cpu::kMaxMembers; ++i)
      x = net.b.Apply(Linear{}, {x, net.Weights({4, 4})});
    net.Output(x);
    return RunWith(net, chooser, 2).result;
  };
  EXPECT_TRUE(SameBits(run(Greedy<cpu::kMaxMembers>), run(nullptr)));
}

}  // namespace
}  // namespace proa::core::testing
