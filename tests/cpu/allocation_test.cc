// Replaces the global operator new, to count what a run allocates.

#include <atomic>
#include <cstdlib>

#include "cpu/kernels.h"
#include "ops/flow.h"
#include "ops/lists.h"
#include "optimize/optimize.h"
#include "runtime/context.h"
#include "support/cases.h"

namespace {
std::atomic<int64_t> allocations = 0;
}

// Not inlined, or GCC would pair the free with a new that it cannot see into, and warn.
[[gnu::noinline]] void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace proa::core::testing {
namespace {

void ExpectOnlyOutputsAllocated(Network& net) {
  const std::string text = ToString(net.graph);
  ThreadPool pool(2);
  const Plan plan = MakePlan(net.graph, cpu::Lower(net.graph, cpu::ChooseIsa("")));
  Context context(plan, &pool);
  const std::vector<View> inputs = net.InputViews();
  context.Run(inputs);
  const size_t memory = context.MemoryBytes();
  const int64_t before = allocations;
  const Tensors outputs = context.Run(inputs);
  // The list, and for each output its shape and the count of its elements' owners.
  const int64_t made = allocations - before;
  EXPECT_GT(made, 0);
  EXPECT_LE(made, 1 + 2 * std::ssize(outputs)) << text;
  EXPECT_EQ(context.MemoryBytes(), memory);
}

TEST(SteadyRun, OfAPipelineAllocatesOnlyItsOutputs) {
  for (int seed = 0; seed < 10; ++seed) {
    Network net(seed);
    AddRandomImageNetwork(net);
    ExpectOnlyOutputsAllocated(net);
  }
}

TEST(SteadyRun, OfALoopAllocatesOnlyItsOutputs) {
  using namespace compose;
  Network net;
  GraphBuilder& b = net.b;
  const Value x = net.Input({1, 16}, {0});
  const Value weights = net.Weights({16, 16});
  // A decoder, with a cache that grows, a branch, and a list of its results.
  const auto step = [&](const Dim& turn, const Values& state) {
    const Value query = MatrixProduct(b, state[0], weights);
    const Value keys = Concatenate(b, {state[1], query}, 0);
    const Value scores = SoftmaxOver(b, MatrixProduct(b, query, Transposed(b, keys, {1, 0})), 1);
    const Value next = BuildBranch(b, IsBelow(b, turn, 20), [&](bool early) {
      return Values{early ? MatrixProduct(b, scores, keys) : Mul(b, query, x)};
    })[0];
    return Values{next, keys, lists::Appended(b, state[2], next)};
  };
  net.Output(lists::Stacked(b, BuildCountedLoop(b, 200, {x, x, lists::Of(b, {})}, step)[2], 1));
  Optimize(net.graph);
  ExpectOnlyOutputsAllocated(net);
}

TEST(SteadyRun, OfEachKernelAllocatesOnlyItsOutputs) {
  KernelRegistry registry;
  cpu::RegisterKernels(registry, cpu::ChooseIsa(""));
  for (const KernelDefinition& definition : registry.all()) {
    for (int seed = 0; seed < 10; ++seed) {
      Network net(seed);
      AddRandomNode(net, definition.info.op);
      ExpectOnlyOutputsAllocated(net);
    }
  }
}

}  // namespace
}  // namespace proa::core::testing
