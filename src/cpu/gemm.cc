#include "cpu/gemm.h"

#include <algorithm>
#include <cmath>

#include "base/watch.h"
#include "cpu/simd/rounding.h"

namespace proa::core::cpu {
namespace {

/// Lists the first rows, and leaves the rest.
void ListRows(const GemmRoutines& gemm, auto** pointers, int64_t count, Gemm::Rows& rows) {
  gemm.list_rows(rows.first, rows.stride, count, const_cast<const float**>(pointers));
  rows.first += count * rows.stride;
}

/// The floats of a left row once it is rounded, and of all rows on their way there.
int64_t RoundedRowFloats(int64_t depth) { return RoundUp(depth, RowRounding::kPadding) / 2; }
int64_t GroupFloats(int64_t depth) {
  return RowRounding::kGroup * (RoundUp(depth, RowRounding::kPadding) + RowRounding::kPadding);
}

}  // namespace

void FinishSums(const ElementwiseRoutines& routines, const Epilogue& epilogue, float* sums,
                const float* residual, int64_t count) {
  constexpr Binary kAdd = {Binary::Fn::kAdd};
  if (residual != nullptr && !epilogue.residual_last)
    routines.binary(kAdd, sums, residual, sums, count);
  routines.unary(epilogue.activation, sums, sums, count);
  if (residual != nullptr && epilogue.residual_last)
    routines.binary(kAdd, sums, residual, sums, count);
}

// The lists of rows are left uninitialized, to be filled as rows arrive.
Gemm::Gemm(Isa isa, const PackedMatrix& right, float* scratch, Range panels,
           const RowLayout& layout, const Epilogue& epilogue)
    : isa_(isa),
      routines_(&GemmFor(isa)),
      right_(&right),
      scratch_(scratch),
      panels_(panels),
      layout_(layout),
      epilogue_(epilogue),
      block_rows_(right.rounded() != nullptr ? BlockRows(right.depth()) : kBlockRows) {}

// A block of left rows shares the L2 cache with a panel, which is at most as large.
int64_t Gemm::BlockRows(int64_t depth) {
  constexpr int64_t kBlockFloats = 64 << 10;
  constexpr int64_t kTileMultiple = 24;
  const int64_t rows = kBlockFloats / std::max<int64_t>(depth, 1) / kTileMultiple * kTileMultiple;
  return std::clamp(rows, 2 * kTileMultiple, kBlockRows);
}

int64_t Gemm::ScratchFloats(const PackedMatrix& right) {
  const int64_t depth = right.depth();
  if (right.rounded() == nullptr) return 0;
  return GroupFloats(depth) + BlockRows(depth) * RoundedRowFloats(depth);
}

int64_t Gemm::GateScratchFloats(int64_t depth) {
  return BlockRows(depth) * RoundUp(depth, kLineFloats);
}

void Gemm::SetGate(const float* gate, float* scratch) {
  Flush();
  block_rows_ = BlockRows(layout_.length);
  gate_ = gate;
  gate_scratch_ = scratch;
}

void Gemm::Add(int64_t count, Rows left, Rows out, Rows residual) {
  while (count > 0) {
    const int64_t taken = std::min(count, block_rows_ - rows_);
    ListRows(*routines_, &left_[rows_], taken, left);
    ListRows(*routines_, &out_[rows_], taken, out);
    if (residual.first != nullptr) {
      ListRows(*routines_, &residual_[rows_], taken, residual);
    } else {
      residual_[0] = nullptr;
    }
    count -= taken;
    rows_ += taken;
    if (rows_ == block_rows_) Flush();
  }
}

void Gemm::Flush() {
  if (rows_ == 0) return;
  ThrowIfCancelled();
  if (gate_ != nullptr)
    routines_->gate_rows(left_.data(), rows_, gate_, layout_.length, gate_scratch_);
  const bool is_cheap = IsCheap(epilogue_.activation);
  const bool adds_residual = residual_[0] != nullptr && is_cheap;
  RepeatLast(left_, rows_);
  RepeatLast(out_, rows_);
  if (adds_residual) RepeatLast(residual_, rows_);

  const PanelProduct product = {.left = left_.data(),
                                .out = out_.data(),
                                .residual = adds_residual ? residual_.data() : nullptr,
                                .rows = rows_,
                                .layout = layout_,
                                .epilogue = &epilogue_};
  if (right_->rounded() != nullptr) {
    MultiplyRounded(product);
  } else {
    right_->unrounded().Multiply(product, panels_);
  }
  if (!is_cheap) FinishCostlyActivation();
  rows_ = 0;
}

// Rows are rounded here, and not where they were computed, since only here is each one whole: a
// window spans several pixels, and a pixel's channels may come from several threads.
void Gemm::MultiplyRounded(const PanelProduct& floats) const {
  const int64_t depth = right_->depth();
  float* rounded_rows = scratch_ + GroupFloats(depth);
  std::array<float, kBlockRows + PanelProduct::kSpareRows> steps;
  std::array<const float*, kBlockRows + PanelProduct::kSpareRows> left;
  const bool all_rounded =
      RoundingFor(isa_).round_rows({floats.left, rows_, layout_, right_->balance(), scratch_,
                                    reinterpret_cast<int16_t*>(rounded_rows), steps.data()});
  Rows rows = {rounded_rows, RoundedRowFloats(depth)};
  ListRows(*routines_, left.data(), rows_, rows);
  RepeatLast(left, rows_);
  RepeatLast(steps, rows_);
  PanelProduct product = floats;
  product.left = left.data();
  product.layout = {right_->rounded()->words()};
  product.steps = steps.data();
  right_->rounded()->Multiply(product, panels_);

  for (int64_t row = 0; !all_rounded && row < rows_; ++row) {
    if (!std::isnan(steps[row])) continue;
    product = floats;
    product.rows = 1;
    product.left += row;
    product.out += row;
    if (product.residual != nullptr) product.residual += row;
    right_->unrounded().Multiply(product, panels_);
  }
}

// The block is still in the cache.
void Gemm::FinishCostlyActivation() {
  const Range columns = right_->ColumnsOf(panels_);
  const int64_t width = columns.size();
  const bool has_residual = residual_[0] != nullptr;
  const auto adjoins = [&](int64_t row) {
    return out_[row] == out_[row - 1] + width &&
           (!has_residual || residual_[row] == residual_[row - 1] + width);
  };
  ForAdjacentRows(rows_, adjoins, [&](Range rows) {
    FinishSums(ElementwiseFor(isa_), epilogue_, out_[rows.begin] + columns.begin,
               has_residual ? residual_[rows.begin] + columns.begin : nullptr, rows.size() * width);
  });
}

}  // namespace proa::core::cpu
