#include "optimize/optimize.h"

#include <gmock/gmock.h>

#include <numbers>
#include <numeric>

#include "ops/compose_indexing.h"
#include "ops/compose_math.h"
#include "ops/layers.h"
#include "ops/resampling.h"
#include "support/network.h"

namespace proa::core::testing {
namespace {

using namespace compose;
using ::testing::ElementsAre;
using Fn = Unary::Fn;

/// Optimizes, checks that no output changed, and returns the operators that are left.
std::vector<std::string> Optimized(Network& net) {
  const std::vector<Tensor> before = net.Interpret();
  const std::string original = ToString(net.graph);
  Optimize(net.graph);
  const std::vector<Tensor> after = net.Interpret();
  for (size_t i = 0; i < before.size(); ++i) {
    EXPECT_TRUE(Near(after[i], before[i])) << original << "became\n" << ToString(net.graph);
  }
  return net.Operators();
}

class Rewrites : public ::testing::Test, public Network {
 protected:
  std::vector<std::string> Of(Value y) {
    Output(y);
    return Optimized(*this);
  }

  Value Number(double value) { return b.Scalar(value); }

  /// As a converter emits it, on channels-first images.
  Value Convolve(Value x, int64_t size, int64_t channels) {
    const WindowAxis axis = {.size = size, .pad_before = size / 2, .pad_after = size / 2};
    const Value weights = Weights({size, size, x.dim(1).offset(), channels});
    return ToChannelsFirst(b, b.Apply(Conv{{axis, axis}}, {ToChannelsLast(b, x), weights}));
  }

  Value Normalize(Value x) {
    const Shape shape = {x.dim(1).offset()};
    return BatchNorm(
        b, x, 1, {Weights(shape), Weights(shape, 0.5, 2), Weights(shape), Weights(shape)}, 1e-5F);
  }

  Value Image() { return Input({2, 4, 5, 6}, {0, 2, 3}); }
};

const std::string kIn = "Transpose [0, 2, 3, 1]";
const std::string kOut = "Transpose [0, 3, 1, 2]";

class Enlargements : public Rewrites {
 protected:
  Value Enlarged(int64_t factor, Resize op = {.mode = Resize::Mode::kFloor,
                                              .mapping = Resize::Mapping::kAsymmetric}) {
    op.size = {24, 48};
    return b.Apply(op, {Input({2, 24 / factor, 48 / factor, 16})});
  }

  Value Convolved(Value x) {
    const WindowAxis axis = {3, 1, 1, 1, 1};
    return b.Apply(
        Unary::Relu(),
        {b.Apply(Conv{{axis, axis}}, {x, Weights({3, 3, x.dim(3).offset(), 5}), Weights({5})})});
  }
};

TEST_F(Enlargements, AreConvolvedWhileTheyAreSmall) {
  EXPECT_THAT(Of(Convolved(Concatenate(b, {Enlarged(8), Input({2, 24, 48, 3}), Enlarged(2)}, 3))),
              ElementsAre("Linear", "SpreadTaps x8", "Linear", "SpreadTaps x2", "Conv 3x3 relu"));
}

TEST_F(Enlargements, NeedNoConcatenation) {
  EXPECT_THAT(Of(Convolved(Enlarged(4, {.mode = Resize::Mode::kRoundHalfDown}))),
              ElementsAre("Linear", "SpreadTaps x4", "Chain relu"));
}

TEST_F(Enlargements, StayUnlessTheyRepeatEachPixelEvenly) {
  const Values parts = {
      Enlarged(2, {.mode = Resize::Mode::kLinear}), Enlarged(3),
      Enlarged(2, {.mode = Resize::Mode::kFloor}),
      Enlarged(4, {.mode = Resize::Mode::kRoundHalfUp, .mapping = Resize::Mapping::kAlignCorners})};
  EXPECT_THAT(Of(Convolved(Concatenate(b, parts, 3))),
              Not(Contains(::testing::StartsWith("SpreadTaps"))));
}

TEST_F(Rewrites, AResidualBlockIsTwoLayers) {
  const Value x = Convolve(Image(), 3, 4);
  const Value y = Normalize(Convolve(b.Apply(Unary::Relu(), {Normalize(Convolve(x, 3, 7))}), 1, 4));
  EXPECT_THAT(Of(b.Apply(Unary::Relu(), {Add(b, y, x)})),
              ElementsAre(kIn, "Conv 3x3", "Conv 3x3 relu", "Linear relu", kOut));
}

TEST_F(Rewrites, SpelledOutHardSwishAndItsScalarsJoinTheLayer) {
  const Value x = Add(b, Mul(b, Number(1.5), Convolve(Image(), 3, 5)), Number(0.25));
  const Value swish =
      Div(b, Mul(b, x, b.Apply(Unary::Clip(0, 6), {Add(b, x, Number(3))})), Number(6));
  EXPECT_THAT(Of(Sub(b, Number(0.5), Mul(b, swish, Number(2)))),
              ElementsAre(kIn, "Conv 3x3 hard-swish", kOut));
}

TEST_F(Rewrites, AScaleAfterAnActivationStaysOutOfTheWeights) {
  EXPECT_THAT(Of(Normalize(b.Apply(Unary::Relu(), {Convolve(Image(), 1, 3)}))),
              ElementsAre(kIn, "Linear relu", "Chain mul add", kOut));
}

TEST_F(Rewrites, ALayerThatOthersReadIsLeftAlone) {
  const Value x = b.Apply(Linear{}, {Input({3, 4}), Weights({4, 5})});
  Output(x);
  EXPECT_THAT(Of(Mul(b, x, Weights({5}))), ElementsAre("Linear", "Chain mul"));
}

TEST_F(Rewrites, AConstantAlongAnotherAxisIsNoBias) {
  const Value x = MatrixProduct(b, Input({5, 4}), Weights({4, 5}));
  EXPECT_THAT(Of(Mul(b, x, Weights({5, 1}))), ElementsAre("Linear", "Chain mul"));
}

TEST_F(Rewrites, TransposedConvolutionTakesItsBiasAndNorm) {
  const WindowAxis axis = {.size = 2, .stride = 2};
  const Value weights = ConvTransposeWeights(b, Weights({4, 7, 2, 2}), 1);
  const Value up = ToChannelsFirst(
      b, b.Apply(ConvTranspose{{axis, axis}}, {ToChannelsLast(b, Image()), weights}));
  EXPECT_THAT(Of(Normalize(Add(b, up, Weights({7, 1, 1})))),
              ElementsAre(kIn, "ConvTranspose 2x2 stride 2x2", kOut));
}

TEST_F(Rewrites, AnExcitationGatesTheNextLayer) {
  const Value x = Convolve(Image(), 3, 6);
  const Value gate = b.Apply(Unary::HardSigmoid(0.2F, 0.5F),
                             {Convolve(Reduced(b, x, Reduce::Fn::kMean, {2, 3}, true), 1, 6)});
  EXPECT_THAT(Of(Convolve(Mul(b, x, gate), 1, 3)),
              ElementsAre(kIn, "Conv 3x3", "Reduce mean [1, 2]", "Linear clamp", "Linear", kOut));
}

TEST_F(Rewrites, AnExcitationAveragesBeforeAWideningLayer) {
  const Value x = Convolve(Image(), 1, 9);
  const Value gate = b.Apply(Unary{Fn::kSigmoid}, {Reduced(b, x, Reduce::Fn::kMean, {2, 3}, true)});
  EXPECT_THAT(Of(Add(b, x, Mul(b, x, gate))),
              ElementsAre(kIn, "Linear", "Reduce mean [2, 3]", "Linear sigmoid", "Chain add",
                          "Chain mul", kOut));
}

TEST_F(Rewrites, FlatteningAnImageIntoTokensIsFree) {
  EXPECT_THAT(Of(Transposed(b, Flatten(b, Convolve(Image(), 3, 6), 2, 3), {0, 2, 1})),
              ElementsAre(kIn, "Conv 3x3"));
}

TEST_F(Rewrites, RecognizesLayerNorm) {
  const Value x = Input({2, 3, 9}, {0, 1});
  const auto mean = [&](Value v) { return Reduced(b, v, Reduce::Fn::kMean, {-1}, true); };
  const Value centered = Sub(b, x, mean(x));
  const Value variance = mean(b.Apply(Binary{Binary::Fn::kPow}, {centered, Number(2)}));
  const Value normalized =
      Div(b, centered, b.Apply(Unary{Fn::kSqrt}, {Add(b, variance, Number(1e-3))}));
  EXPECT_THAT(Of(Add(b, Mul(b, normalized, Weights({9})), Weights({9}))), ElementsAre("LayerNorm"));
}

TEST_F(Rewrites, RecognizesGeluInAnyOrder) {
  const Value x = Input({7});
  const Value erf =
      Add(b, Number(1), b.Apply(Unary{Fn::kErf}, {Div(b, x, Number(std::numbers::sqrt2))}));
  const Value cubic =
      Add(b, x, Mul(b, b.Apply(Binary{Binary::Fn::kPow}, {x, Number(3)}), Number(0.044715)));
  const Value tanh =
      Add(b, b.Apply(Unary{Fn::kTanh}, {Mul(b, cubic, Number(0.7978845608))}), Number(1));
  Output(Mul(b, Mul(b, x, erf), Number(0.5)));
  Output(Mul(b, erf, Mul(b, Number(0.5), x)));
  EXPECT_THAT(Of(Mul(b, Mul(b, x, Number(0.5)), tanh)),
              ElementsAre("Chain gelu", "Chain gelu", "Chain gelu-tanh"));
}

TEST_F(Rewrites, ANearMissIsNotGelu) {
  const Value x = Input({7});
  const Value erf = Add(b, Number(1), b.Apply(Unary{Fn::kErf}, {Div(b, x, Number(1.4))}));
  EXPECT_THAT(Of(Mul(b, Mul(b, x, erf), Number(0.5))), ElementsAre("Chain div erf add mul mul"));
}

TEST_F(Rewrites, AttentionNeedsNoTransposes) {
  const Value x = Input({2, 5, 12}, {0, 1});
  const auto heads = [&](const Permutation& perm) {
    return Transposed(
        b, ReshapedWithWildcards(b, MatrixProduct(b, x, Weights({12, 12})), {0, 0, 3, 4}), perm);
  };
  const Value query = heads({0, 2, 1, 3});
  const Value scores = Div(b, MatrixProduct(b, query, heads({0, 2, 3, 1})), Number(2));
  const Value mask = Reshaped(b, Sliced(b, x, 2, 0, 1), {x.dim(0), 1, 1, x.dim(1)});
  const Value weights = SoftmaxOver(b, Add(b, mask, scores), -1);
  const Value y =
      Flatten(b, Transposed(b, MatrixProduct(b, weights, heads({0, 2, 1, 3})), {0, 2, 1, 3}), 2, 3);
  EXPECT_THAT(Of(y), ElementsAre("Linear", "Linear", "Slice", "Linear", "Attention"));
}

TEST_F(Rewrites, AttentionTakesAMaskThatIsFilledIn) {
  const Value x = Input({2, 3, 5, 4});
  const Value scores = MatrixProduct(b, x, Input({2, 3, 4, 5}));
  const Value ahead = Compared(b, Compare::Fn::kGreater, DiagonalOffsets(b, 5, 5), 0);
  const Value filled = Select(b, ahead, Number(-3e38), Div(b, scores, Number(2)));
  const Value y = MatrixProduct(b, SoftmaxOver(b, Add(b, filled, Weights({5})), -1), x);
  EXPECT_THAT(Of(y), ::testing::Contains("Attention"));
}

/// One more operation on some of the values so far.
Value RandomStep(Network& net, const Values& values) {
  Random& random = net.random;
  GraphBuilder& b = net.b;
  const auto any = [&] {
    return values[random.Int(std::max<int64_t>(std::ssize(values) - 3, 0), std::ssize(values) - 1)];
  };
  const Value x = any();
  const int64_t axis = random.Int(0, x.rank() - 1);
  const Binary binary = {
      random.OneOf({Binary::Fn::kAdd, Binary::Fn::kSub, Binary::Fn::kMul, Binary::Fn::kMax})};
  const int64_t size = x.dim(axis).constant().value_or(1);
  switch (random.Int(0, 10)) {
    case 0:
      return b.Apply(random.OneOf({Unary::Relu(), Unary::HardSwish(), Unary{Fn::kSigmoid}}), {x});
    case 1: return b.Apply(binary, {x, AlignToAxis(b, net.Weights({size}), axis, x.rank())});
    case 2: return b.Apply(binary, {net.Weights({}), x});
    case 3: {
      const Value other = any();
      return b.Apply(
          binary,
          {x, other.shape() == x.shape() ? other : Reduced(b, x, Reduce::Fn::kMean, {axis}, true)});
    }
    case 4:
      return x.rank() > 2 && axis > 0 ? Flatten(b, x, axis - 1, axis) : Unsqueeze(b, x, {axis});
    case 5: {
      if (size % 2 != 0) return Sliced(b, x, axis, -2, INT64_MAX);
      Dims shape = x.shape();
      shape[axis] = 2;
      shape.insert(shape.begin() + axis, size / 2);
      return Reshaped(b, x, shape);
    }
    case 6: return Concatenate(b, {x, b.Apply(Unary{Fn::kTanh}, {x})}, axis);
    case 7:
      return x.dim(-1).constant()
                 ? MatrixProduct(b, x, net.Weights({x.dim(-1).offset(), random.Int(1, 4)}))
                 : x;
    default: return MoveAxis(b, x, axis, random.Int(0, x.rank() - 1));
  }
}

TEST(RandomGraphs, KeepTheirResults) {
  for (uint64_t seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Network net(seed);
    Random& random = net.random;
    Values values = {net.Input({random.Int(1, 3), random.Int(1, 4), random.Int(1, 4)},
                               random.OneOf<std::vector<int64_t>>({{}, {0}, {0, 2}}))};
    while (values.size() < 12 && values.back().rank() < 7)
      values.push_back(RandomStep(net, values));
    net.Output(values.back());
    if (random.Flip()) net.Output(values[random.Int(0, std::ssize(values) - 1)]);
    Optimized(net);
  }
}

}  // namespace
}  // namespace proa::core::testing
