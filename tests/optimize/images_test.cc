// What signals, volumes and padded images become.

#include <gmock/gmock.h>

#include <numeric>

#include "ops/compose_indexing.h"
#include "ops/compose_layers.h"
#include "ops/compose_pixels.h"
#include "optimize/optimize.h"
#include "support/network.h"

namespace proa::core::testing {
namespace {

using namespace compose;
using ::testing::ElementsAre;
using ::testing::StartsWith;

class ImageRewrites : public ::testing::Test, public Network {
 protected:
  /// Optimizes, checks that the output stays the same, and returns the operators that are left.
  std::vector<std::string> Of(Value y) {
    Output(y);
    const Tensor before = Interpret()[0];
    Optimize(graph);
    EXPECT_TRUE(Near(Interpret()[0], before)) << ToString(graph);
    return Operators();
  }

  /// With its channels last, and three taps on each axis.
  Value Convolve(Value x, int64_t padding) {
    Shape shape(x.rank(), 3);
    shape[0] = shape[1] = x.dim(-1).offset();
    const std::vector axes(x.rank() - 2, WindowAxis{3, 1, 1, padding, padding});
    return Convolved(b, x, {.weights = Weights(shape), .windows = {axes}});
  }

  Value Relu(Value x) { return b.Apply(Unary::Relu(), {x}); }
};

TEST_F(ImageRewrites, AResidualBlockOnASignalIsTwoLayers) {
  const Value x = Input({2, 9, 4}, {0, 1});
  const Value hidden = Relu(Add(b, Mul(b, Convolve(x, 1), Weights({4})), Weights({1, 1, 4})));
  EXPECT_THAT(Of(Relu(Add(b, x, Convolve(hidden, 1)))),
              ElementsAre("Conv 1x3 relu", "Conv 1x3 relu"));
}

TEST_F(ImageRewrites, AVolumeIsALayerForEachTapOfItsDepth) {
  const std::vector<std::string> left = Of(Relu(Convolve(Input({2, 4, 5, 6, 2}, {0, 1, 2, 3}), 0)));
  EXPECT_THAT(left, ::testing::UnorderedElementsAre("Slice", "Slice", "Slice", "Conv 3x3",
                                                    "Conv 3x3", "Conv 3x3 relu"));
}

TEST_F(ImageRewrites, ZerosAroundAnImageBecomeTheLayersPadding) {
  const Value x =
      Padded(b, Input({2, 5, 6, 4}, {0, 1, 2}), Pad::Mode::kConstant, {0, 0, 1, 0}, {0, 1, 1, 0});
  EXPECT_THAT(Of(Convolve(x, 1)), ElementsAre("Conv 3x3"));
}

TEST_F(ImageRewrites, OtherPaddingStays) {
  const Dims around = {0, 1, 1, 0};
  const Value x = Input({2, 5, 6, 4});
  const Value reflected = Convolve(Padded(b, x, Pad::Mode::kReflect, around, around), 0);
  const Value ones = Padded(b, reflected, Pad::Mode::kConstant, around, around, b.Scalar(1));
  EXPECT_THAT(Of(Convolve(ones, 0)),
              ElementsAre(StartsWith("Pad"), "Conv 3x3", StartsWith("Pad"), "Conv 3x3"));
}

TEST_F(ImageRewrites, HeadsBecomeImagesInOneTranspose) {
  const Value tokens = Input({2, 20, 6}, {0});
  const Value planes = Reshaped(b, MoveAxis(b, tokens, 1, 2), {tokens.dim(0) * 2, 3, 4, 5});
  EXPECT_THAT(Of(ToChannelsLast(b, planes)), ElementsAre("Transpose [0, 3, 1, 2, 4]"));
}

TEST_F(ImageRewrites, SpelledOutShufflesStayChannelsLast) {
  const Value image = Input({2, 4, 5, 8}, {0, 1, 2});
  const auto shuffled = [&](Value x, const Dims& parts, const Permutation& perm,
                            const Dims& shape) {
    const Value split = Unflatten(b, ToChannelsFirst(b, x), 1, parts);
    return Convolve(ToChannelsLast(b, Relu(Reshaped(b, Transposed(b, split, perm), shape))), 1);
  };
  const Dims& size = image.shape();
  const Value mixed = shuffled(image, {2, 4}, {0, 2, 1, 3, 4}, {size[0], 8, size[1], size[2]});
  EXPECT_THAT(
      Of(shuffled(mixed, {2, 2, 2}, {0, 1, 4, 2, 5, 3}, {size[0], 2, size[1] * 2, size[2] * 2})),
      ElementsAre("Transpose [0, 1, 2, 4, 3]", "Chain relu", "Conv 3x3",
                  "Transpose [0, 1, 4, 2, 5, 3]", "Chain relu", "Conv 3x3"));
}

TEST_F(ImageRewrites, TransposesAroundAnUnevenReshapeStayApart) {
  const Value x = Reshaped(b, MoveAxis(b, Input({4, 6}), 0, 1), {4, 6});
  EXPECT_THAT(Of(MoveAxis(b, x, 0, 1)), ElementsAre("Transpose [1, 0]", "Transpose [1, 0]"));
}

Value RandomlyTransposed(Network& net, Value x) {
  Permutation perm(x.rank());
  std::iota(perm.begin(), perm.end(), 0);
  for (int64_t i = 1; i < x.rank(); ++i) std::swap(perm[i], perm[net.random.Int(0, i)]);
  return Transposed(net.b, x, perm);
}

TEST(RandomRegroupings, KeepTheirResults) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    Network net(seed);
    const auto any_shape = [&] {
      Shape shape(net.random.Int(3, 5), 1);
      for (const int64_t factor : {2, 2, 2, 2, 3, 3})
        shape[net.random.Int(0, std::ssize(shape) - 1)] *= factor;
      return shape;
    };
    Value x = net.Input(any_shape());
    for (int step = 0; step < 3; ++step) {
      const Shape shape = any_shape();
      x = Reshaped(net.b, RandomlyTransposed(net, x), {shape.begin(), shape.end()});
      if (net.random.Flip()) x = net.b.Apply(Unary::Relu(), {x});
    }
    net.Output(x);
    const Tensor before = net.Interpret()[0];
    Optimize(net.graph);
    EXPECT_TRUE(SameBits(net.Interpret()[0], before)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace proa::core::testing
