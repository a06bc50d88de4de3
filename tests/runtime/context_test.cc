#include "runtime/context.h"

#include <gmock/gmock.h>

#include "ops/compose_broadcasting.h"
#include "ops/sizes.h"
#include "support/network.h"

namespace proa::core::testing {
namespace {

using namespace compose;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Running : public ::testing::Test, public Network {
 protected:
  Tensors With(std::vector<Tensor> given) {
    if (!context_) {
      graph.EraseUnused();
      plan_ = std::make_unique<Plan>(MakePlan(graph, ChooseKernels(graph, {})));
      context_ = std::make_unique<Context>(*plan_, nullptr);
    }
    inputs = std::move(given);
    return context_->Run(InputViews());
  }

  static Tensor Ints(const std::vector<int64_t>& values) {
    return TensorOf(values, {std::ssize(values)});
  }

  std::unique_ptr<Plan> plan_;
  std::unique_ptr<Context> context_;
};

TEST_F(Running, OnePlanServesEveryShape) {
  const Value x = Input({1, 1}, {0, 1});
  const Value product = MatrixProduct(b, x, Transposed(b, x, {1, 0}));
  Output(Concatenate(b, {SoftmaxOver(b, product, 1), Sliced(b, x, 1, 0, INT64_MAX, 2)}, 1));
  for (const Shape& shape : {Shape{3, 5}, {40, 1}, {1, 90}, {0, 4}, {3, 0}, {3, 5}}) {
    const Tensors outputs = With({random.Floats(shape)});
    EXPECT_TRUE(SameBits(outputs[0], Interpret()[0]));
  }
}

TEST_F(Running, OnlyASymbolCanBeBound) {
  const Value sizes = Input(Ints({1}));
  for (const Dim& size : {Dim(3), b.sizes().NewSymbol("n") + 1}) {
    const Graph::Checkpoint before = graph.checkpoint();
    b.ApplyAll(BindSizes{{size}}, {sizes});
    EXPECT_THAT([&] { MakePlan(graph, ChooseKernels(graph, {})); },
                ThrowsMessage<ModelError>(HasSubstr("only a symbol can be bound")));
    graph.RollBack(before);
  }
}

TEST_F(Running, NoValueHasFixedSizesWhoseProductOverflows) {
  constexpr int64_t kLong = 1 << 30;
  const Value x = Input({1, 1, 1, 1}, {0});
  const auto refused = ThrowsMessage<LimitError>(HasSubstr("too large"));
  EXPECT_THAT([&] { Stretched(b, x, {x.dim(0), kLong, kLong, kLong}); }, refused);
  EXPECT_THAT([&] { graph.AddInput("y", {DType::kFloat32, {0, kLong, kLong, kLong}}); }, refused);
}

TEST_F(Running, AnOperatorOfTwoOperandsRefusesAThird) {
  const Values operands = {Input(Shape{2}), Input(Shape{2}), Input({2, 2})};
  for (const Op& op : {Op(Binary{}), Op(Compare{})}) {
    EXPECT_THAT([&] { b.Apply(op, operands); },
                ThrowsMessage<ModelError>(HasSubstr("takes 2 operands, got 3")));
  }
}

TEST_F(Running, SizesMayDependOnData) {
  const Value doubled = Mul(b, Input({1}, {0}), b.Scalar(2));
  const Value matrix = ReshapedWithWildcards(b, doubled, b.ToSizes(Input(Ints({1, 1}))));
  const Dim end = b.ToSizes(Input(Ints({1})))[0];
  Output(Add(b, Sliced(b, matrix, 0, 0, end), Sliced(b, doubled, 0, -1, INT64_MAX)));

  const Tensor x = TensorOf<float>({1, 2, 3, 4, 5, 6}, {6});
  const Tensor first = With({x, Ints({-1, 2}), Ints({-1})})[0];
  EXPECT_EQ(plan_->segments.size(), 3);
  EXPECT_TRUE(SameBits(first, TensorOf<float>({14, 16, 18, 20}, {2, 2})));
  EXPECT_THAT(With({x, Ints({0, 1}), Ints({INT64_MAX})})[0].shape(), ElementsAre(6, 1));
  EXPECT_THAT([&] { With({x, Ints({4, -1}), Ints({1})}); },
              ThrowsMessage<InputError>(HasSubstr("to reshape")));
  EXPECT_THROW(With({x, Ints({-1, -1}), Ints({1})}), InputError);
  EXPECT_TRUE(SameBits(With({x, Ints({3, 2}), Ints({2})})[0], first));
}

TEST_F(Running, OutputsBelongToTheCaller) {
  const Value x = Input({1}, {0});
  const Value y = Add(b, x, x);
  for (const Value output : {y, y, Unsqueeze(b, y, {0}), x, b.Scalar(7)}) Output(output);
  const Tensor given = TensorOf<float>({1, 2}, {2});
  const Tensors first = With({given});
  With({TensorOf<float>({8, 9}, {2})});
  for (const size_t i : {0, 1, 2}) EXPECT_THAT(ElementsAs<float>(first[i]), ElementsAre(2, 4));
  EXPECT_NE(first[0].data(), first[1].data());
  EXPECT_TRUE(SameBits(first[3], given));
  EXPECT_NE(first[3].data(), given.data());
  EXPECT_THAT(ElementsAs<float>(first[4]), ElementsAre(7));
}

TEST_F(Running, ErrorsNameTheNodeAndLeaveTheContextUsable) {
  b.sizes().set_origin("lookup 'words'");
  const Value rows = b.Apply(Gather{0}, {Weights({5, 2}), Input(Ints({0}), {0})});
  b.sizes().set_origin("add 'positions'");
  Output(Add(b, rows, Weights({3, 2})));
  EXPECT_THAT([&] { With({Ints({0, 5, 1})}); },
              ThrowsMessage<InputError>(HasSubstr("lookup 'words': index 5 is out of range")));
  EXPECT_THAT([&] { With({Ints({0, 1})}); },
              ThrowsMessage<InputError>(
                  HasSubstr("add 'positions': a size that is broadcast must be 1 or 3, but is 2")));
  const Tensors outputs = With({Ints({4, -1, 0})});
  EXPECT_TRUE(SameBits(outputs[0], Interpret()[0]));
}

TEST_F(Running, AnImpossibleSizeIsRefusedBeforeItIsTouched) {
  const Value x = Input({1}, {0});
  Output(
      Reduced(b, Fill(b, {x.dim(0), x.dim(0), x.dim(0)}, 1), Reduce::Fn::kSum, {0, 1, 2}, false));
  EXPECT_THROW(With({random.Floats({100'000})}), LimitError);
  EXPECT_THAT(ElementsAs<float>(With({random.Floats({2})})[0]), ElementsAre(8));
}

TEST_F(Running, TheArenaFollowsTheLargestInputAlone) {
  Value x = Input({1}, {0});
  for (int i = 0; i < 10; ++i) x = Add(b, x, x);
  Output(x);
  With({random.Floats({2048})});
  const size_t bytes = context_->MemoryBytes();
  EXPECT_LE(bytes, std::max<size_t>(sizeof(float) * 2 * 2048, getpagesize()));
  for (int64_t size = 1; size < 2048; size += 7) With({random.Floats({size})});
  EXPECT_EQ(context_->MemoryBytes(), bytes);
}

TEST_F(Running, TheArenaShrinksOnceAHugeInputIsLongPast) {
  const Value x = Input({1}, {0});
  Output(Reduced(b, Fill(b, {x.dim(0), 1 << 20}, 1), Reduce::Fn::kSum, {0, 1}, false));
  const auto megabytes_after = [&](int64_t size, int runs) {
    while (runs-- > 0)
      EXPECT_THAT(ElementsAs<float>(With({random.Floats({size})})[0]), ElementsAre(size << 20));
    return context_->MemoryBytes() >> 20;
  };
  EXPECT_EQ(megabytes_after(10, 1), 40);
  EXPECT_EQ(megabytes_after(0, 10), 40);
  EXPECT_EQ(megabytes_after(3, 1), 40);
  EXPECT_EQ(megabytes_after(0, 10), 40);
  EXPECT_EQ(megabytes_after(0, 10), 0);
  EXPECT_EQ(megabytes_after(1, 1), 4);
}

}  // namespace
}  // namespace proa::core::testing
