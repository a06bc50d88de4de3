#include <gmock/gmock.h>

#include "gpu_run.h"
#include "ops/layers.h"
#include "ops/reductions.h"

namespace proa::core::testing {
namespace {

using ::testing::ElementsAre;

/// Checks the answers, and lists the stages.
std::vector<std::string> StagesRun(Network& net) {
  GpuRun run(net);
  const std::vector<Tensor> expected = net.Interpret();
  const std::vector<Tensor> actual = run.Run();
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(Near(actual[i], expected[i]));
  std::vector<std::string> kernels;
  for (const StageInfo& stage : StagesOf(run.plan()))
    kernels.push_back(stage.device == "cpu" ? "cpu" : stage.kernel);
  return kernels;
}

Value Layer(Network& net, Value x) {
  const int64_t width = x.dim(-1).offset();
  return net.b.Apply(Linear{}, {x, net.Weights({width, width})});
}
/// It has no CUDA kernel.
Value OnHost(Network& net, Value x) { return net.b.Apply(Cumulate{}, {x}); }
Value Light(Network& net, Value x) { return net.b.Apply(Chain{{{Unary::Relu(), 0}}}, {x}); }

TEST(Placement, AValueCrossesOnceForAllItsReaders) {
  Network net;
  const Value y = Layer(net, net.Input({3, 4}));
  const Value z = OnHost(net, y);
  for (const Value output : {OnHost(net, y), Layer(net, z), Layer(net, z)}) net.Output(output);
  EXPECT_THAT(StagesRun(net),
              ElementsAre("linear", "download", "cpu", "upload", "cpu", "linear", "linear"));
}

TEST(Placement, LightNodesAmongHostNodesStayOnTheHost) {
  Network net;
  net.Output(OnHost(net, Light(net, OnHost(net, Light(net, Layer(net, net.Input({3, 4})))))));
  EXPECT_THAT(StagesRun(net), ElementsAre("linear", "chain", "download", "cpu", "cpu", "cpu"));
}

TEST(Placement, AJoinRunsWhereItSavesCopies) {
  Network net;
  const Value x = net.Input({3, 4});
  const Value joined = net.b.Apply(Concat{1}, {OnHost(net, x), OnHost(net, x)});
  net.Output(OnHost(net, net.b.Apply(Concat{1}, {Layer(net, joined), Layer(net, joined)})));
  EXPECT_THAT(StagesRun(net), ElementsAre("cpu", "cpu", "cpu", "upload", "linear", "linear",
                                          "concat", "download", "cpu"));
}

TEST(Placement, TheSmallerSideOfAnExpansionIsCopied) {
  Network net;
  const Value large = net.b.Apply(Expand{{100'000, 1}}, {Layer(net, net.Input({1, 1}))});
  net.Output(OnHost(net, large));
  EXPECT_THAT(StagesRun(net), ElementsAre("linear", "download", "cpu", "cpu"));
}

TEST(Placement, AnInputThatBothSidesReadIsUploaded) {
  Network net;
  const Value x = net.Input({3, 4});
  net.Output(OnHost(net, x));
  net.Output(Layer(net, net.b.Apply(Reshape{{6, 2}}, {x})));
  net.Output(x);
  EXPECT_THAT(StagesRun(net), ElementsAre("upload", "cpu", "linear"));
}

TEST(Placement, TheDeviceArenaReusesMemory) {
  Network net;
  Value x = net.Input({8, 16});
  for (int i = 0; i < 10; ++i) x = Layer(net, x);
  net.Output(x);
  const GpuRun run(net);
  const Plan::Segment& segment = run.plan().segments[0];
  EXPECT_TRUE(segment.host_arena.buffers.empty());
  const std::vector<int64_t> bytes(segment.device_arena.buffers.size(), 8 * 16 * sizeof(float));
  std::vector<int64_t> offsets(bytes.size());
  ASSERT_EQ(bytes.size(), 9);
  EXPECT_EQ(segment.device_arena.layout.Place(bytes, offsets), 2 * bytes[0]);
  EXPECT_EQ(std::ranges::adjacent_find(offsets), offsets.end());
}

}  // namespace
}  // namespace proa::core::testing
