#include "graph/dim.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "graph/constraints.h"

namespace proa::core {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Sizes : public testing::Test {
 protected:
  Constraints sizes_;
  Dim h_ = sizes_.NewSymbol("h");
  Dim w_ = sizes_.NewSymbol("w");
};

TEST_F(Sizes, EqualFormulasCompareEqual) {
  EXPECT_EQ((h_ + 1) * (w_ + 2), w_ * h_ + h_ * 2 + w_ + 2);
  EXPECT_EQ(h_ - h_, 0);
  EXPECT_EQ(FloorDiv(h_ * w_ * 360, w_ * 120), h_ * 3);
  EXPECT_EQ(CeilDiv(CeilDiv(CeilDiv(h_, 2), 2), 8), CeilDiv(h_, 32));
  EXPECT_EQ(Min(h_, INT64_MAX), h_);
  EXPECT_EQ(Min(h_, w_), Min(w_, h_));
  EXPECT_EQ(BroadcastSize(Min(h_, 512), h_), h_);
  EXPECT_NE(FloorDiv(h_, 2) * 2, h_);
}

TEST_F(Sizes, PrintAsFormulas) {
  EXPECT_EQ(ToString(h_ * w_ * 2 - 3), "2*h*w-3");
  EXPECT_EQ(ToString(CeilDiv(w_, 8)), "floor((w+7)/8)");
}

// Each formula is built twice, of Dims and of plain numbers, so any wrong simplification shows.
TEST_F(Sizes, SimplifyingKeepsValuesAndBounds) {
  const Dim s = sizes_.NewSignedSymbol("s");
  std::mt19937 random(7);
  const auto pick = [&](int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  const auto floor_div = [](int64_t a, int64_t b) {
    return static_cast<int64_t>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
  };
  for (int trial = 0; trial < 3000; ++trial) {
    const std::vector<int64_t> symbols = {pick(0, 40), pick(0, 3), pick(-9, 9)};
    const int64_t number = pick(-6, 6);
    std::vector<std::pair<Dim, int64_t>> pool = {
        {h_, symbols[0]}, {w_, symbols[1]}, {s, symbols[2]}, {number, number}};
    for (int step = 0; step < 6; ++step) {
      const auto [a, x] = pool[pick(0, std::ssize(pool) - 1)];
      const auto [b, y] = pool[pick(0, std::ssize(pool) - 1)];
      const int64_t c = pick(1, 8);
      switch (pick(0, 8)) {
        case 0: pool.emplace_back(a + b, x + y); break;
        case 1: pool.emplace_back(a - b * c, x - y * c); break;
        case 2: pool.emplace_back(a * pool[step % 4].first, x * pool[step % 4].second); break;
        case 3: pool.emplace_back(FloorDiv(a, c), floor_div(x, c)); break;
        case 4: pool.emplace_back(CeilDiv(a + c, 2), -floor_div(-x - c, 2)); break;
        case 5: pool.emplace_back(Min(a, b), std::min(x, y)); break;
        case 6: pool.emplace_back(Max(a, b), std::max(x, y)); break;
        case 7: pool.emplace_back(IfPositive(a, b, c), x > 0 ? y : c); break;
        default:
          if (y > 0) pool.emplace_back(FloorDiv(a, b), floor_div(x, y));
      }
      const auto& [dim, value] = pool.back();
      ASSERT_EQ(Evaluate(dim, symbols), value) << ToString(dim);
      ASSERT_TRUE(dim.lower() <= value && value <= dim.upper()) << ToString(dim);
    }
  }
}

TEST_F(Sizes, ScaleAsFloatDoes) {
  EXPECT_EQ(Scaled(h_, 2), h_ * 2);
  EXPECT_EQ(Scaled(h_, 0.25F), FloorDiv(h_, 4));
  // 0.7f is below 0.7, but its product with 10 rounds up to 7.
  EXPECT_EQ(Evaluate(Scaled(h_, 0.7F), std::vector<int64_t>{10, 0}), 7);
}

TEST_F(Sizes, OverflowAndEndlessGrowthAreLimitErrors) {
  EXPECT_THROW(Evaluate(h_ * h_ * h_, std::vector<int64_t>{kMaxAxisSize, 0}), LimitError);
  const auto grow = [&] {
    for (Dim size = h_;;) size = Min(size + w_, 100) + Max(size - w_, 1);
  };
  EXPECT_THROW(grow(), LimitError);
}

TEST_F(Sizes, OnlyRoundingsOfOneQuantityAgreeWhenAligned) {
  EXPECT_TRUE(AgreeWhenAligned(CeilDiv(h_, 16), CeilDiv(h_, 32) * 2));
  EXPECT_FALSE(AgreeWhenAligned(h_, FloorDiv(h_, 7)));
  EXPECT_FALSE(AgreeWhenAligned(CeilDiv(h_, 2), CeilDiv(w_, 2)));
  const Dim half = FloorDiv(h_, 2) - 5;
  EXPECT_FALSE(AgreeWhenAligned(half, BroadcastSize(half, FloorDiv(h_, 7))));
}

TEST_F(Sizes, ConstraintsAreDecidedAtOnceWhereTheyCanBe) {
  sizes_.RequireEqual(h_ * 2, h_ + h_, "a size");
  sizes_.RequireAtLeast(h_ + 1, 1, "a size");
  EXPECT_TRUE(sizes_.all().empty());
  EXPECT_THAT([&] { sizes_.RequireEqual(3, 4, "the depth"); },
              ThrowsMessage<ModelError>(HasSubstr("the depth must be 4, but is 3")));
  EXPECT_THROW(sizes_.RequireEqual(h_ + 1, h_, "a size"), ModelError);
  EXPECT_THROW(sizes_.Broadcast(Dims{2, 3}, Dims{2}), ModelError);

  sizes_.RequireEqual(h_, 3, "a size");
  sizes_.RequireEqual(h_, 3, "the same again");
  EXPECT_EQ(sizes_.all().size(), 1);
  EXPECT_EQ(sizes_.Resolve(h_), 3);
}

TEST_F(Sizes, UnrelatedSizesBroadcastAtRunTime) {
  const Dim result = sizes_.Broadcast(Dims{h_}, Dims{w_})[0];
  const auto outcome = [&](const std::vector<int64_t>& symbols) -> int64_t {
    for (const Constraint& c : sizes_.all()) {
      if (!c.Holds(Evaluate(c.actual, symbols), Evaluate(c.wanted, symbols))) return -1;
    }
    return Evaluate(result, symbols);
  };
  EXPECT_EQ(outcome({5, 5}), 5);
  EXPECT_EQ(outcome({1, 5}), 5);
  EXPECT_EQ(outcome({5, 1}), 5);
  EXPECT_EQ(outcome({0, 1}), 0);
  EXPECT_EQ(outcome({4, 5}), -1);
}

TEST(DeclaredSizes, AFixedProductPinsItsFactors) {
  Constraints sizes;
  const Dim rows = CeilDiv(sizes.NewSymbol("h", 800), 8);
  const Dim columns = CeilDiv(sizes.NewSymbol("w", 608), 8);
  sizes.RequireEqual(rows * columns, 7600, "the anchors");
  sizes.PinDeclaredProducts();
  EXPECT_EQ(sizes.Resolve(rows), 100);
  EXPECT_EQ(sizes.Resolve(columns), 76);
}

}  // namespace
}  // namespace proa::core
