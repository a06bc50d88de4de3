#include "cpu/packed_matrix.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/simd/rounding.h"

namespace proa::core::cpu {
namespace {

/// Roughly what it costs to round a left row.
int64_t RoundingCycles(Isa isa, int64_t depth) { return 24 + 3 * depth / GemmFor(isa).lanes; }

/// Turns the sum of squares of each term's weights into a factor for its left operand.
///
/// The error of a rounded sum is in proportion to the product of the two norms, so one large input
/// costs all others their precision. Such an input tends to have small weights, and here hands some
/// of its size to them. The reverse, for large weights, makes real models worse.
void Balance(std::span<float> terms) {
  constexpr float kLeastFactor = 1.0F / 16;
  const float mean = std::reduce(terms.begin(), terms.end()) / static_cast<float>(terms.size());
  for (float& term : terms)
    term =
        std::isnormal(mean) ? std::clamp(std::sqrt(std::sqrt(term / mean)), kLeastFactor, 1.0F) : 1;
}

}  // namespace

bool GainsFromInt16(Isa isa, int64_t depth, int64_t columns) {
  // A float takes half a cycle for each vector, and a pair of int16 a little more than that.
  // Half a vector of floats or less can be folded instead.
  const int64_t vectors = CeilDiv(columns, GemmFor(isa).lanes);
  return MultipliesPairsFaster(isa) && 2 * columns > GemmFor(isa).lanes &&
         depth <= kLongestRoundedSum && depth * vectors / 5 > RoundingCycles(isa, depth) + vectors;
}

PackedMatrix::PackedMatrix(Isa isa, int64_t depth, int64_t columns, Precision precision,
                           int64_t run)
    : isa_(isa),
      depth_(depth),
      rounded_(precision == Precision::kInt16 && GainsFromInt16(isa, depth, columns)
                   ? std::optional(Panels(isa, Terms::kPairs, depth, columns))
                   : std::nullopt),
      floats_(isa, Terms::kFloat, depth, columns, rounded_ ? 1 : run) {}

int64_t PackedMatrix::CyclesPerRow() const {
  return rounded_ ? rounded_->CyclesPerRow() + RoundingCycles(isa_, depth_)
                  : floats_.CyclesPerRow();
}

void PackedMatrix::ForFolded(const auto& visit) const {
  const int64_t fold = floats_.fold();
  floats_.ForEach([&](Range columns, int64_t width, float* panel) {
    for (int64_t row = 0; row < depth_; ++row) {
      float* weights = panel + (1 + row / fold) * width + row % fold;
      for (int64_t column = 0; column < columns.end; ++column)
        visit(row, column, weights[column * fold]);
    }
  });
}

void PackedMatrix::PackFloats(float* memory, const StridedMatrix& matrix, const float* bias) {
  const int64_t fold = floats_.fold();
  floats_.PlaceAt(memory);
  floats_.ForEach([&](Range columns, int64_t width, float* panel) {
    std::fill_n(panel, fold > 1 ? floats_.floats() : width, 0.0F);
    for (int64_t i = 0; bias != nullptr && i < columns.size(); ++i)
      panel[i * fold] = bias[columns.begin + i];
  });
  if (fold > 1) {
    return ForFolded([&](int64_t row, int64_t column, float& weight) {
      weight = matrix.data[row * matrix.row_stride + column * matrix.column_stride];
    });
  }
  // A few rows at a time, which are each read from start to end.
  constexpr int64_t kRows = 16;
  for (int64_t row = 0; row < depth_; row += kRows) {
    floats_.ForEach([&](Range columns, int64_t width, float* panel) {
      GemmFor(isa_).pack(
          matrix.data + row * matrix.row_stride + columns.begin * matrix.column_stride,
          std::min(kRows, depth_ - row), matrix.row_stride, columns.size(), matrix.column_stride,
          panel + (1 + row) * width);
    });
  }
}

void PackedMatrix::Round(float* memory, const float* factors) {
  if (!rounded_) return;
  Panels& rounded = *rounded_;
  rounded.PlaceAt(memory);
  bool fits = true;
  floats_.ForEach([&](Range columns, int64_t width, const float* panel) {
    fits = fits &&
           RoundingFor(isa_).round_panel(panel, depth_, width, factors, rounded.PanelOf(columns));
  });
  if (!fits) rounded_.reset();
}

void PackedMatrix::PackInto(float* memory, const StridedMatrix& matrix) {
  PackFloats(memory, matrix, nullptr);
  Round(memory + floats_.floats(), nullptr);
}

void PackedMatrix::Pack(const StridedMatrix& matrix, const float* bias) {
  owned_ = AllocateAligned((floats() + (rounded_ ? depth_ : 0)) * sizeof(float));
  auto* memory = static_cast<float*>(owned_.get());
  PackFloats(memory, matrix, bias);
  if (!rounded_) return;

  const std::span balance(memory + floats(), depth_);
  std::ranges::fill(balance, 0.0F);
  floats_.ForEach([&](Range, int64_t width, const float* panel) {
    RoundingFor(isa_).add_squares(panel, depth_, width, balance.data());
  });
  Balance(balance);
  balance_ = balance.data();
  std::vector<float> inverses(depth_);
  std::ranges::transform(balance, inverses.begin(), [](float factor) { return 1 / factor; });
  Round(memory + floats_.floats(), inverses.data());
}

void PackedMatrix::Unpack(float* matrix, int64_t row_stride) const {
  if (floats_.fold() > 1) {
    return ForFolded([&](int64_t row, int64_t column, float weight) {
      matrix[row * row_stride + column] = weight;
    });
  }
  floats_.ForEach([&](Range columns, int64_t width, const float* panel) {
    for (int64_t row = 0; row < depth_; ++row)
      std::copy_n(panel + (row + 1) * width, columns.size(),
                  matrix + row * row_stride + columns.begin);
  });
}

}  // namespace proa::core::cpu
