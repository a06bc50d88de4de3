#include <gmock/gmock.h>

#include <numeric>

#include "ops/elementwise.h"
#include "ops/layers.h"
#include "ops/sizes.h"
#include "support/network.h"

namespace proa::core::testing {
namespace {

using namespace compose;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Tensor Counting(Shape shape) {
  Tensor tensor(DType::kFloat32, std::move(shape));
  std::iota(tensor.values<float>().begin(), tensor.values<float>().end(), 0.0F);
  return tensor;
}

TEST(Builder, ShapeArithmeticLeavesNoNodes) {
  Network net;
  GraphBuilder& b = net.b;
  const Value x = net.Input({2, 6, 4}, {0, 1});
  const Value shape = CastTo(b, b.FromSizes(x.shape()), DType::kInt32);
  const Value batch = Unsqueeze(b, b.Apply(Gather{0}, {shape, b.Scalar(0, DType::kInt64)}), {0});
  const Value doubled = Mul(b, Sliced(b, shape, 0, 1, 2), b.Scalar(2, DType::kInt32));
  const Value target = Concatenate(b, {batch, doubled, b.FromSizes({-1}, DType::kInt32)}, 0);
  const Value y = ReshapedWithWildcards(b, x, b.ToSizes(target));
  EXPECT_THAT(y.shape(), ElementsAre(x.dim(0), x.dim(1) * 2, 2));
  net.Output(y);
  net.graph.EraseUnused();
  EXPECT_EQ(net.graph.nodes().size(), 1);
  EXPECT_TRUE(b.sizes().all().empty());
}

TEST(Builder, FoldsConstantsUnlessTheyWouldBalloon) {
  Network net;
  EXPECT_EQ(Add(net.b, net.b.Scalar(2), net.b.Scalar(3)).scalar(), 5);
  EXPECT_NE(Fill(net.b, {10, 10}, 1).constant(), nullptr);
  EXPECT_EQ(Fill(net.b, {100'000, 100'000}, 1).constant(), nullptr);
}

TEST(Builder, ReportsAMistakeAtTheCallThatMakesIt) {
  Network net;
  const Value x = net.Input({1, 8, 8, 3}, {0});
  const auto says = [](const char* text) { return ThrowsMessage<ModelError>(HasSubstr(text)); };
  EXPECT_THAT([&] { net.b.Apply(Linear{}, {x, net.Weights({4, 5})}); },
              says("input channels must be 4, but is 3"));
  EXPECT_THAT([&] { Add(net.b, x, net.Weights({2})); }, says("cannot broadcast"));
  EXPECT_THAT([&] { Add(net.b, x, net.b.Scalar(1, DType::kInt64)); }, says("int64"));
  EXPECT_THAT([&] { Transposed(net.b, x, {0, 1, 1, 2}); }, says("does not permute"));
  EXPECT_THAT([&] { ReshapedWithWildcards(net.b, x, {0, 7, -1}); }, says("to reshape"));
  EXPECT_THAT([&] { Squeeze(net.b, x, {1}); }, says("squeezed must be 1, but is 8"));
}

TEST(Compose, SlicesAsPythonDoes) {
  for (const int64_t size : {0, 1, 4}) {
    for (const int64_t step : {-3, -1, 1, 2}) {
      for (const int64_t start :
           std::initializer_list<int64_t>{INT64_MIN, -5, -4, -1, 0, 2, 4, INT64_MAX}) {
        for (const int64_t end :
             std::initializer_list<int64_t>{INT64_MIN, -5, -2, 0, 3, 5, INT64_MAX}) {
          const auto index = [&](int64_t bound) {
            const int64_t lowest = step < 0 ? -1 : 0;
            return std::clamp(bound < 0 ? bound + size : bound, lowest, size + lowest);
          };
          std::vector<float> expected;
          for (int64_t i = index(start); step > 0 ? i < index(end) : i > index(end); i += step) {
            expected.push_back(static_cast<float>(i));
          }
          Network net;
          net.Output(Sliced(net.b, net.Input(Counting({size}), {0}), 0, start, end, step));
          ASSERT_EQ(ElementsAs<float>(net.Interpret()[0]), expected)
              << Format("{}:{}:{} of {}", start, end, step, size);
        }
      }
    }
  }
}

TEST(Reference, ConvolvesAWorkedExample) {
  // Each output is the pixel above it plus ten times the pixel to its right.
  Network net;
  const Value weights = net.b.Constant(TensorOf<float>({1, 0, 0, 10}, {2, 2, 1, 1}));
  const Conv conv = {{.y = {.size = 2, .pad_before = 1}, .x = {.size = 2, .pad_after = 1}}};
  net.Output(net.b.Apply(conv, {net.Input(Counting({1, 2, 3, 1})), weights}));
  EXPECT_THAT(ElementsAs<float>(net.Interpret()[0]), ElementsAre(10, 20, 0, 40, 51, 2));
}

TEST(Builder, RefusesAChainWithAnInputThatMissesItsResult) {
  Network net;
  const Values inputs = {net.Input({3}), net.Input({2, 3})};
  const Chain::Step doubled = {Binary{Binary::Fn::kAdd}, 0, 0};
  const Chain::Step sum = {Binary{Binary::Fn::kAdd}, 0, 1};
  for (const Chain& chain : {Chain{{doubled}}, Chain{{sum, doubled}}}) {
    EXPECT_THAT([&] { net.b.Apply(chain, inputs); },
                ThrowsMessage<Error>(HasSubstr("nothing reads")));
  }
}

// <conv(x), y> = <x, conv_transpose(y)> is what defines the transposed convolution.
TEST(Reference, TransposedConvolutionIsTheAdjoint) {
  Network net;
  const Window window = {{3, 2, 1, 1, 1}, {2, 3, 2, 0, 1}};
  const Value w = net.Weights({3, 2, 2, 4});
  const Value x = net.Input({1, 7, 8, 2});
  const Value y = net.Input({1, 4, 3, 4});
  const Value forward = net.b.Apply(Conv{window}, {x, w});
  const Value backward =
      net.b.Apply(ConvTranspose{window}, {y, Transposed(net.b, w, {0, 1, 3, 2})});
  net.Output(Reduced(net.b, Mul(net.b, forward, y), Reduce::Fn::kSum, {0, 1, 2, 3}, false));
  net.Output(Reduced(net.b, Mul(net.b, backward, x), Reduce::Fn::kSum, {0, 1, 2, 3}, false));
  const std::vector<Tensor> sums = net.Interpret();
  EXPECT_TRUE(Near(sums[0], sums[1]));
}

}  // namespace
}  // namespace proa::core::testing
