// The vector functions, over the whole range of floats, against the C library's in double.

#include <cmath>

#include "base/processor.h"
#include "cpu/simd/elementwise.h"
#include "cpu/simd/rows.h"
#include "support/network.h"

namespace proa::core::testing {
namespace {

std::vector<float> Arguments() {
  std::vector<float> values = {0, NAN, INFINITY, -INFINITY};
  for (int i = -2000; i <= 2000; ++i) values.push_back(static_cast<float>(i) / 19.3F);
  for (int i = -7000; i <= 7000; ++i) values.push_back(static_cast<float>(i) / 1000);
  for (int exponent = -100; exponent < 120; ++exponent) {
    values.insert(values.end(), {std::ldexp(1.37F, exponent), std::ldexp(-1.81F, exponent)});
  }
  return values;
}

bool Agrees(float actual, float expected, float absolute) {
  return actual == expected || (std::isnan(actual) && std::isnan(expected)) ||
         std::abs(actual - expected) <= 1e-6F * std::abs(expected) + absolute;
}

TEST(Functions, UnaryOnesAreAccurateEverywhere) {
  using enum Unary::Fn;
  const ScopedFloatMode mode;
  const std::vector<float> x = Arguments();
  std::vector<float> y(x.size());
  for (const cpu::Isa isa : cpu::AvailableIsas()) {
    for (auto fn = static_cast<int>(kIdentity); fn <= static_cast<int>(kAtanh); ++fn) {
      const Unary op = {static_cast<Unary::Fn>(fn), 0.5F, 0.25F, -1, 2};
      cpu::ElementwiseFor(isa).unary(op, x.data(), y.data(), std::ssize(x));
      // GELU's far tail is right only in absolute terms, as is the formula 1 + erf in float.
      const float absolute = op.fn == kGelu || op.fn == kGeluTanh ? 4e-7F : 1e-36F;
      for (size_t i = 0; i < x.size(); ++i) {
        ASSERT_TRUE(Agrees(y[i], static_cast<float>(op(x[i])), absolute)) << Format(
            "{} {}({}) = {}, not {}", cpu::NameOf(isa), op.Details(), x[i], y[i], op(x[i]));
      }
    }
  }
}

TEST(Functions, BinaryOnesTreatSpecialValuesAsTheReferenceDoes) {
  const std::vector<float> values = {0, 1.5F, -2, 3, NAN, INFINITY, -INFINITY};
  const int64_t count = std::ssize(values);
  for (const cpu::Isa isa : cpu::AvailableIsas()) {
    for (int fn = 0; fn <= static_cast<int>(Binary::Fn::kAtan2); ++fn) {
      for (const float first : values) {
        const Binary op = {static_cast<Binary::Fn>(fn)};
        const std::vector<float> a(count, first);
        Tensor y(DType::kFloat32, {count});
        cpu::ElementwiseFor(isa).binary(op, a.data(), values.data(), ViewOf(y).as(), count);
        Network net;
        const Value expected =
            net.b.Apply(op, {net.b.Scalar(first), net.b.Constant(TensorOf(values, {count}))});
        EXPECT_TRUE(Near(y, *expected.constant())) << op.Details() << ' ' << first;
      }
    }
  }
}

TEST(Functions, SoftmaxSurvivesHugeAndMaskedScores) {
  const std::vector<float> x = {1e30F, 1e30F, -INFINITY, -3e38F, 0};
  for (const cpu::Isa isa : cpu::AvailableIsas()) {
    std::vector<float> y(x.size());
    cpu::RowsFor(isa).softmax(x.data(), 1, nullptr, y.data(), std::ssize(x));
    EXPECT_EQ(y, (std::vector<float>{0.5F, 0.5F, 0, 0, 0}));
  }
}

}  // namespace
}  // namespace proa::core::testing
