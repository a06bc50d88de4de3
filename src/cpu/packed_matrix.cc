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
  const int64_t vectors = CeilDiv(columns, GemmFor(isa).lanes);
  return MultipliesPairsFaster(isa) && depth <= kLongestRoundedSum &&
         depth * vectors / 5 > RoundingCycles(isa, depth) + vectors;
}

PackedMatrix::PackedMatrix(Isa isa, int64_t depth, int64_t columns, Precision precision)
    : isa_(isa), depth_(depth), floats_(isa, Terms::kFloat, depth, columns) {
  if (precision == Precision::kInt16 && GainsFromInt16(isa, depth, columns))
    rounded_.emplace(isa, Terms::kPairs, depth, columns);
}

int64_t PackedMatrix::CyclesPerRow() const {
  return rounded_ ? rounded_->CyclesPerRow() + RoundingCycles(isa_, depth_)
                  : floats_.CyclesPerRow();
}

void PackedMatrix::PackFloats(float* memory, const StridedMatrix& matrix, const float* bias) {
  floats_.PlaceAt(memory);
  floats_.ForEach([&](Range columns, int64_t width, float* panel) {
    std::fill_n(panel, width, 0.0F);
    if (bias != nullptr) std::copy_n(bias + columns.begin, columns.size(), panel);
    GemmFor(isa_).pack(matrix.data + columns.begin * matrix.column_stride, depth_,
                       matrix.row_stride, columns.size(), matrix.column_stride, panel + width);
  });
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
  floats_.ForEach([&](Range columns, int64_t width, const float* panel) {
    for (int64_t row = 0; row < depth_; ++row)
      std::copy_n(panel + (row + 1) * width, columns.size(),
                  matrix + row * row_stride + columns.begin);
  });
}

}  // namespace proa::core::cpu
