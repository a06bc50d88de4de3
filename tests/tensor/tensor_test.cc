#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "tensor/elements.h"

namespace proa::core {
namespace {

using testing::ElementsAre;

TEST(Tensor, CopiesAnyStrides) {
  std::vector<int32_t> values(24);
  std::iota(values.begin(), values.end(), 0);
  const auto copy = [&](int first, Shape shape, std::vector<int64_t> strides) {
    return ElementsAs<int32_t>(
        Tensor(TensorView(&values[first], DType::kInt32, std::move(shape), std::move(strides))));
  };
  EXPECT_THAT(copy(0, {3, 2}, {1, 3}), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(copy(23, {2, 2}, {-12, -1}), ElementsAre(23, 22, 11, 10));
  EXPECT_THAT(copy(5, {2, 1, 2}, {0, 7, 2}), ElementsAre(5, 7, 5, 7));
  EXPECT_THAT(copy(0, {2, 2, 2}, {1, 12, 4}), ElementsAre(0, 4, 12, 16, 1, 5, 13, 17));
  EXPECT_THAT(copy(9, {}, {}), ElementsAre(9));
}

TEST(Tensor, RefusesImpossibleShapesAndTypes) {
  EXPECT_THROW(Tensor(DType::kFloat32, {2, -1}), InputError);
  EXPECT_THROW(Tensor(DType::kFloat32, {int64_t{1} << 40, 0, int64_t{1} << 40}), LimitError);
  EXPECT_THROW(Tensor(DType::kFloat32, Shape(kMaxRank + 1, 1)), LimitError);
  EXPECT_THROW(Tensor(DType::kFloat32, {2}).values<int32_t>(), InputError);
  EXPECT_THROW(Tensor(DType::kFloat32, {2}).Reshaped({3}), InputError);
}

TEST(Elements, HalvesRoundAsIeeeSays) {
  const auto bits = [](double value) {
    return ElementsAs<Float16>(TensorOf<double>({value}, {}))[0].bits;
  };
  EXPECT_EQ(bits(0), 0);
  EXPECT_EQ(bits(-2), 0xC000);
  EXPECT_EQ(bits(65504), 0x7BFF);
  EXPECT_EQ(bits(65520), 0x7C00);
  EXPECT_EQ(bits(0x1p-24), 1);
  EXPECT_EQ(bits(1 + 0x1p-11), 0x3C00);  // A tie goes to the even neighbour.
  EXPECT_EQ(bits(1 + 0x3p-11), 0x3C02);
  EXPECT_EQ(ElementsAs<BFloat16>(TensorOf<float>({-1.5F}, {}))[0].bits, 0xBFC0);
}

TEST(Elements, EveryHalfSurvivesFloat) {
  std::vector<Float16> all(1 << 16);
  for (size_t i = 0; i < all.size(); ++i) all[i].bits = static_cast<uint16_t>(i);
  const Tensor floats = Converted(TensorOf(all, {1 << 16}), DType::kFloat32);
  const std::vector<Float16> back = ElementsAs<Float16>(floats);
  for (size_t i = 0; i < all.size(); ++i) {
    const bool is_nan = (i & 0x7FFF) > 0x7C00;
    ASSERT_EQ(std::isnan(floats.values<float>()[i]), is_nan) << i;
    ASSERT_TRUE(is_nan || back[i].bits == i) << i;
  }
}

TEST(Elements, FloatsSaturateAsIntegers) {
  EXPECT_THAT(ElementsAs<int32_t>(TensorOf<float>({-1.9F, 1.9F, 1e20F, -INFINITY, NAN}, {5})),
              ElementsAre(-1, 1, INT32_MAX, INT32_MIN, 0));
}

TEST(Elements, TellsWhetherIntegersFit) {
  EXPECT_TRUE(AllFit(ViewOf(TensorOf<int64_t>({INT32_MIN, INT32_MAX}, {2})), DType::kInt32));
  EXPECT_FALSE(AllFit(ViewOf(TensorOf<int64_t>({0, int64_t{INT32_MAX} + 1}, {2})), DType::kInt32));
  EXPECT_FALSE(AllFit(ViewOf(TensorOf<uint64_t>({UINT64_MAX}, {1})), DType::kInt64));
  EXPECT_FALSE(AllFit(ViewOf(TensorOf<int8_t>({-1}, {1})), DType::kUInt64));
}

}  // namespace
}  // namespace proa::core
