// The int16 product on the inputs that come nearest to its bounds, against sums in double.

#include <cmath>
#include <functional>

#include "base/processor.h"
#include "cpu/gemm.h"
#include "cpu/simd/rounding.h"
#include "support/tensors.h"

namespace proa::core::testing {
namespace {

using cpu::Precision;
using Pattern = std::function<float(int64_t term, Random& random)>;

constexpr int64_t kRows = 7;
constexpr int64_t kColumns = 83;

float Uniform(Random& random) { return static_cast<float>(random.Int(-1000, 1000)) / 1000; }

const std::map<std::string, Pattern>& Patterns() {
  static const std::map<std::string, Pattern> patterns = {
      {"random", [](int64_t, Random& random) { return Uniform(random); }},
      {"all equal", [](int64_t, Random&) { return 3.0F; }},
      {"all equal and negative", [](int64_t, Random&) { return -0.7F; }},
      {"one huge", [](int64_t k, Random& random) { return k == 5 ? -1e6F : Uniform(random); }},
      {"two huge", [](int64_t k, Random&) { return k < 2 ? -1e4F : 0; }},
      {"four huge", [](int64_t k, Random&) { return k < 4 ? 1.0F : 0; }},
      {"zeros", [](int64_t, Random&) { return 0.0F; }},
      {"denormals", [](int64_t, Random& random) { return 1e-40F * Uniform(random); }},
      {"too small to square", [](int64_t, Random& random) { return 1e-22F * Uniform(random); }},
      {"too large to square", [](int64_t, Random& random) { return 1e22F * Uniform(random); }},
  };
  return patterns;
}

struct Operands {
  Operands(int64_t length, const Pattern& of_left, const Pattern& of_right, uint64_t seed)
      : depth(length), left(kRows * length), right(length * kColumns) {
    Random random(seed);
    for (int64_t i = 0; i < std::ssize(left); ++i) left[i] = of_left(i % depth, random);
    for (int64_t i = 0; i < std::ssize(right); ++i) right[i] = of_right(i / kColumns, random);
  }

  cpu::PackedMatrix Packed(cpu::Isa isa, Precision precision) const {
    cpu::PackedMatrix matrix(isa, depth, kColumns, precision);
    matrix.Pack({right.data(), kColumns});
    return matrix;
  }

  std::vector<float> Times(cpu::Isa isa, const cpu::PackedMatrix& matrix) {
    const Tensor scratch =
        AgainstGuardPage(Tensor(DType::kFloat32, {cpu::Gemm::ScratchFloats(matrix)}));
    std::vector<float> product(kRows * kColumns);
    cpu::Gemm gemm(isa, matrix, ViewOf(scratch).as());
    gemm.Add(kRows, {left.data(), depth}, {product.data(), kColumns});
    gemm.Flush();
    return product;
  }

  int64_t depth;
  std::vector<float> left;
  std::vector<float> right;
};

std::vector<cpu::Isa> IsasWithInt16() {
  std::vector<cpu::Isa> isas = cpu::AvailableIsas();
  std::erase_if(isas, [](cpu::Isa isa) { return !cpu::MultipliesPairsFaster(isa); });
  return isas;
}

/// Each term is off by at most half a step, so each operand by that times the root of the depth. An
/// overflow would be off by about the product of the norms.
void ExpectWithinRounding(Operands& operands, cpu::Isa isa) {
  const cpu::PackedMatrix matrix = operands.Packed(isa, Precision::kInt16);
  const std::vector<float> product = operands.Times(isa, matrix);
  for (int64_t i = 0; i < std::ssize(product); i += 5) {
    double sum = 0;
    double left_squares = 0;
    double right_squares = 0;
    for (int64_t k = 0; k < operands.depth; ++k) {
      const double balance = matrix.balance() != nullptr ? matrix.balance()[k] : 1;
      const double a = operands.left[i / kColumns * operands.depth + k] * balance;
      const double b = operands.right[k * kColumns + i % kColumns] / balance;
      sum += a * b;
      left_squares += a * a;
      right_squares += b * b;
    }
    const double norms = std::sqrt(left_squares * right_squares);
    if (norms > std::numeric_limits<float>::max()) continue;
    const double flushed = static_cast<double>(operands.depth) * std::numeric_limits<float>::min();
    ASSERT_NEAR(product[i], sum, norms * std::sqrt(operands.depth) / cpu::kLeftNorm + flushed) << i;
  }
}

class Int16 : public ::testing::Test {
 protected:
  void SetUp() override {
    if (IsasWithInt16().empty()) GTEST_SKIP() << "int16 gains nothing here";
  }

 private:
  ScopedFloatMode mode_;
};

TEST_F(Int16, StaysWithinItsRoundingWhateverTheOperands) {
  uint64_t seed = 0;
  for (const auto& [left_name, left] : Patterns()) {
    for (const auto& [right_name, right] : Patterns()) {
      ++seed;
      Operands operands(Random(seed).Int(100, 300), left, right, seed);
      for (const cpu::Isa isa : IsasWithInt16()) {
        SCOPED_TRACE(Format("{} times {} on {}", left_name, right_name, cpu::NameOf(isa)));
        ASSERT_TRUE(cpu::GainsFromInt16(isa, operands.depth, kColumns));
        ExpectWithinRounding(operands, isa);
      }
    }
  }
}

TEST_F(Int16, HoldsTheLongestSumOfEqualSigns) {
  const Pattern& equal = Patterns().at("all equal");
  for (const char* name : {"all equal", "all equal and negative", "random"}) {
    Operands operands(cpu::kLongestRoundedSum, Patterns().at(name), equal, 0);
    for (const cpu::Isa isa : IsasWithInt16()) {
      ASSERT_NE(operands.Packed(isa, Precision::kInt16).rounded(), nullptr);
      ExpectWithinRounding(operands, isa);
      EXPECT_FALSE(cpu::GainsFromInt16(isa, operands.depth + 1, kColumns));
    }
  }
}

TEST_F(Int16, LeavesARowOrAMatrixThatIsNotFiniteToFp32) {
  const Pattern& random = Patterns().at("random");
  for (const float special : {INFINITY, -INFINITY, NAN}) {
    for (const cpu::Isa isa : IsasWithInt16()) {
      Operands operands(150, random, random, 0);
      // The first weight would be rounded to 0, and then make a NaN of an infinity.
      operands.right[9 * kColumns] = 1e-9F;
      const auto row = [&](Precision precision, int64_t index) {
        const std::vector<float> all = operands.Times(isa, operands.Packed(isa, precision));
        return TensorOf<float>(
            {all.begin() + index * kColumns, all.begin() + (index + 1) * kColumns}, {kColumns});
      };
      const Tensor neighbour = row(Precision::kInt16, 3);
      operands.left[2 * operands.depth + 9] = special;
      EXPECT_TRUE(Near(row(Precision::kInt16, 2), row(Precision::kFp32, 2), 0));
      EXPECT_TRUE(SameBits(row(Precision::kInt16, 3), neighbour));
      EXPECT_FALSE(SameBits(neighbour, row(Precision::kFp32, 3)));

      operands.right[20 * kColumns + 40] = special;
      EXPECT_TRUE(Near(row(Precision::kInt16, 3), row(Precision::kFp32, 3), 0));
    }
  }
}

}  // namespace
}  // namespace proa::core::testing
