// Random graphs through the optimizer, the kernels and the scheduler, against each node's reference
// in turn. Each --gtest_repeat draws new ones.

#include "api/compile.h"
#include "support/cases.h"

namespace proa::core::testing {
namespace {

TEST(RandomGraphs, AgreeWithTheReferenceWhateverTheThreadsAndOnceSaved) {
  constexpr int kGraphs = 250;
  static int seed = 0;
  const std::vector<std::string> instruction_sets = InstructionSets();
  for (const int end = seed + kGraphs; seed < end; ++seed) {
    Network net(seed);
    AddRandomGraph(net);
    net.graph.EraseUnused();
    SCOPED_TRACE(Format("seed {}:\n{}", seed, ToString(net.graph)));
    const std::vector<Tensor> expected = net.Interpret();
    std::vector<NamedTensor> named;
    for (const GraphInput& input : net.graph.inputs())
      named.push_back({input.name, net.inputs[named.size()]});
    const Tensors inputs(std::move(named));

    Options options = {.threads = 1,
                       .instruction_set = instruction_sets[seed % instruction_sets.size()]};
    const Engine engine = Compile({std::move(net.graph)}, Resolved(options));
    options.threads = static_cast<int>(net.random.Int(2, 5));
    const Tensors actual = engine.Run(inputs.Views());
    const Tensors again = LoadFromMemory(engine.SaveToMemory(), {}, options).Run(inputs.Views());
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(Near(actual[i], expected[i], 1e-4));
      EXPECT_TRUE(SameBits(again[i], actual[i]));
    }
  }
}

}  // namespace
}  // namespace proa::core::testing
