// The general operators where no other runtime can be the oracle: at the edges of their types, and
// on data that they must refuse.

#include <gmock/gmock.h>

#include <cmath>

#include "ops/compose_indexing.h"
#include "ops/compose_math.h"
#include "support/network.h"

namespace proa::core::testing {
namespace {

using namespace compose;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

template <class T>
Value Fed(Network& net, const std::vector<T>& values) {
  return net.Input(TensorOf(values, {std::ssize(values)}));
}

template <class T>
std::vector<T> Computed(Network& net, Value y) {
  net.Output(y);
  return ElementsAs<T>(net.Interpret().back());
}

template <class T>
std::vector<T> Applied(Binary::Fn fn, const std::vector<T>& a, const std::vector<T>& b) {
  Network net;
  const Values operands = {Fed(net, a), Fed(net, b)};
  return Computed<T>(net, net.b.Apply(Binary{fn}, operands));
}

TEST(Integers, DivideAsEachRoundingSays) {
  const std::vector<int64_t> a = {7, -7, 7, -7, INT64_MIN};
  const std::vector<int64_t> b = {2, 2, -2, -2, -1};
  EXPECT_THAT(Applied(Binary::Fn::kDiv, a, b), ElementsAre(3, -3, -3, 3, INT64_MIN));
  EXPECT_THAT(Applied(Binary::Fn::kRemainder, a, b), ElementsAre(1, -1, 1, -1, 0));
  EXPECT_THAT(Applied(Binary::Fn::kFloorDiv, a, b), ElementsAre(3, -4, -4, 3, INT64_MIN));
  EXPECT_THAT(Applied(Binary::Fn::kMod, a, b), ElementsAre(1, 1, -1, -1, 0));
  EXPECT_THAT([] { Applied<int64_t>(Binary::Fn::kMod, {1}, {0}); },
              ThrowsMessage<Error>(HasSubstr("division by zero")));
}

TEST(Integers, KeepAllTheirBits) {
  constexpr int64_t kOdd = (int64_t{1} << 60) + 1;
  EXPECT_THAT(Applied<int64_t>(Binary::Fn::kMax, {kOdd}, {kOdd - 1}), ElementsAre(kOdd));
  EXPECT_THAT(Applied<int64_t>(Binary::Fn::kPow, {3, -1, 2}, {39, -3, -1}),
              ElementsAre(4052555153018976267, -1, 0));
  Network net;
  EXPECT_THAT(Computed<int64_t>(net, ArgMax(net.b, Fed<int64_t>(net, {kOdd - 1, kOdd}), 0, true)),
              ElementsAre(1));
}

TEST(Ordering, PutsNaNLastAndKeepsEqualElementsInOrder) {
  Network net;
  const Value x = Fed<float>(net, {0.0F, NAN, -INFINITY, -0.0F, INFINITY, -1});
  EXPECT_THAT(Computed<int64_t>(net, Sorted(net.b, x, 0).indices), ElementsAre(2, 5, 0, 3, 4, 1));
  EXPECT_THAT(Computed<int64_t>(net, Top(net.b, x, 4, 0).indices), ElementsAre(1, 4, 0, 3));
  EXPECT_THAT(Computed<int64_t>(net, ArgMax(net.b, x, 0, true)), ElementsAre(1));
  EXPECT_THAT(Computed<int64_t>(net, ArgMin(net.b, x, 0, true)), ElementsAre(2));
}

TEST(Indexing, RefusesAnIndexOutOfRange) {
  using Operation = Value (*)(GraphBuilder& b, Value x, Value indices);
  const std::initializer_list<Operation> operations = {
      [](GraphBuilder& b, Value x, Value i) { return TakeAlongAxis(b, x, i, 0); },
      [](GraphBuilder& b, Value x, Value i) { return TakeSlices(b, x, i); },
      [](GraphBuilder& b, Value x, Value i) { return PutAlongAxis(b, x, i, Fill(b, {1}, 0), 0); },
      [](GraphBuilder& b, Value x, Value i) { return PutSlices(b, x, i, b.Scalar(0)); },
  };
  for (const Operation operation : operations) {
    for (const int64_t index : {int64_t{3}, int64_t{-4}, INT64_MIN}) {
      Network net;
      const Value x = net.Input({3});
      const Value y = operation(net.b, x, Fed<int64_t>(net, {index}));
      EXPECT_THAT([&] { Computed<float>(net, y); },
                  ThrowsMessage<Error>(HasSubstr("out of range")));
    }
  }
}

TEST(Padding, MirrorsAndWrapsAsOftenAsItTakes) {
  Network net;
  const Value x = Fed<int64_t>(net, {1, 2, 3});
  EXPECT_THAT(Computed<int64_t>(net, Padded(net.b, x, Pad::Mode::kReflect, {5}, {1})),
              ElementsAre(2, 1, 2, 3, 2, 1, 2, 3, 2));
  EXPECT_THAT(Computed<int64_t>(net, Padded(net.b, x, Pad::Mode::kWrap, {4}, {-1})),
              ElementsAre(1, 2, 1, 2, 1, 2));
}

TEST(Halves, StayInFloat32FromOneOperatorToTheNext) {
  Network net;
  GraphBuilder& b = net.b;
  const Value x = net.Input(Converted(TensorOf<float>({300, 400}, {2, 1}), DType::kFloat16));
  // The sum of the squares is beyond the range of float16.
  const Value squares = Transposed(b, Mul(b, x, x), {1, 0});
  const Value norm = Mapped(b, Unary::Fn::kSqrt, Reduced(b, squares, Reduce::Fn::kSum, {1}, false));
  EXPECT_EQ(norm.dtype(), DType::kFloat16);
  EXPECT_THAT(Computed<float>(net, norm), ElementsAre(500));
}

TEST(Builder, DecidesConditionsOnSizesAtLoad) {
  Network net;
  GraphBuilder& b = net.b;
  const Value x = net.Input({2, 6}, {0, 1});
  const Value wanted = b.FromSizes({-1, x.dim(1)});
  const Value sizes =
      Select(b, Compared(b, Compare::Fn::kEqual, wanted, -1), b.FromSizes({x.dim(0)}), wanted);
  EXPECT_EQ(KnownSizes(sizes), x.shape());
  EXPECT_EQ(KnownSizes(Reduced(b, sizes, Reduce::Fn::kProduct, {0}, true)),
            Dims{x.dim(0) * x.dim(1)});
}

TEST(Einsum, ContractsOnOneMatrixProduct) {
  Network net;
  const Values operands = {net.Input({2, 3, 4, 5}), net.Input({2, 6, 4, 5})};
  net.Output(Einsum(net.b, "bqhd,bkhd->bhqk", operands));
  EXPECT_THAT(net.Operators(),
              ElementsAre(HasSubstr("Transpose"), HasSubstr("Transpose"), "MatMul"));
}

TEST(Einsum, RefusesAnEquationThatDoesNotFit) {
  Network net;
  const Value x = net.Input({2, 3});
  for (const char* equation : {"i", "ijk", "ij,jk", "ij->k", "ij->ii", "ii", "i1", "i....j"}) {
    EXPECT_THROW(Einsum(net.b, equation, {x}), ModelError) << equation;
  }
}

}  // namespace
}  // namespace proa::core::testing
