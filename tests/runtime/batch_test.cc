#include "runtime/batch.h"

#include "ops/layers.h"
#include "ops/movement.h"
#include "ops/reductions.h"
#include "runtime/context.h"
#include "support/network.h"

namespace proa::core::testing {
namespace {

using namespace compose;

bool IsSeparable(const std::function<Value(Network&, Value)>& layer) {
  Network net;
  net.Output(layer(net, net.Input({4, 6, 8}, {0, 1})));
  return SeparableBatch::Of(net.graph).has_value();
}

TEST(SeparableBatch, IsFoundWhereItemsNeverMeet) {
  EXPECT_TRUE(IsSeparable([](Network& net, Value x) {
    x = net.b.Apply(Linear{}, {x, net.Weights({8, 3})});
    return Sliced(net.b, SoftmaxOver(net.b, Transposed(net.b, x, {0, 2, 1}), 2), 1, 1, 3);
  }));
}

TEST(SeparableBatch, IsNotFoundWhereTheyDo) {
  const auto mixes = [](const std::function<Value(GraphBuilder&, Value)>& layer) {
    return !IsSeparable([&](Network& net, Value x) { return layer(net.b, x); });
  };
  EXPECT_TRUE(mixes([](GraphBuilder& b, Value x) { return SoftmaxOver(b, x, 0); }));
  EXPECT_TRUE(mixes([](GraphBuilder& b, Value x) { return Concatenate(b, {x, x}, 0); }));
  EXPECT_TRUE(mixes([](GraphBuilder& b, Value x) {
    return Mul(b, x, b.Apply(Reduce{Reduce::Fn::kMean, {0}}, {x}));
  }));
  EXPECT_TRUE(mixes([](GraphBuilder& b, Value x) {
    return b.Apply(Slice{{{x.dim(0) - 1, x.dim(0), -1}, {0, x.dim(1)}, {0, 8}}}, {x});
  }));
  EXPECT_TRUE(mixes([](GraphBuilder& b, Value x) {
    return Mul(b, x, b.Apply(Cast{DType::kFloat32}, {b.FromSizes({x.dim(0)}, DType::kInt64)}));
  }));
  EXPECT_TRUE(mixes([](GraphBuilder& b, Value x) { return Mul(b, x, Fill(b, {4, 1, 8}, 2)); }));
}

TEST(SeparableBatch, IsCutIntoEvenPartsThatFit) {
  SeparableBatch batch = {.size = 0, .symbol = 0, .bytes_per_thread = 100};
  EXPECT_EQ(batch.ItemsPerPart(6, 200, 2), 6);
  EXPECT_EQ(batch.ItemsPerPart(6, 0, 2), 6);
  // Five would fit, and leave one by itself.
  EXPECT_EQ(batch.ItemsPerPart(6, 240, 2), 3);
  EXPECT_EQ(batch.ItemsPerPart(6, 6000, 2), 1);
  EXPECT_EQ(batch.ItemsPerPart(6, 6000, 20), 2);
  batch.weight_bytes = 12000;
  EXPECT_EQ(batch.ItemsPerPart(6, 6000, 2), 3);
}

TEST(SeparableBatch, RunsInPartsWithTheSameAnswers) {
  constexpr int64_t kItems = 7;
  constexpr int64_t kLength = 6000;
  Network net;
  const Value x = net.Input({kItems, kLength}, {0});
  const Value shared = net.b.Apply(Unary::Relu(), {net.Input({kLength}, {})});
  const Value y = Add(net.b, Mul(net.b, Add(net.b, x, x), shared), x);
  for (const Value output : {y, shared, x, Reshaped(net.b, y, {x.dim(0), 2, kLength / 2})})
    net.Output(output);
  Plan plan = MakePlan(net.graph, ChooseKernels(net.graph, {}));
  if (!plan.batch) FAIL() << "the batch is not separable";
  plan.batch->bytes_per_thread = 1;
  plan.batch->weight_bytes = 0;
  ThreadPool pool(2);
  Context context(plan, &pool);
  std::vector<StageProfile> profile;
  const Tensors results = context.Run(net.InputViews(), &profile);

  const std::vector<Tensor> expected = net.Interpret();
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(SameBits(results[i], expected[i])) << i;
  EXPECT_LT(context.MemoryBytes(), kItems * kLength * sizeof(float));
  EXPECT_EQ(profile.back().stage.shape, (std::vector<Size>{kItems, kLength}));
}

}  // namespace
}  // namespace proa::core::testing
