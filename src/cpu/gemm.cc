#include "cpu/gemm.h"

#include <algorithm>

namespace proa::core::cpu {
namespace {

template <class T>
void ListRows(T** pointers, int64_t count, Gemm::Rows& rows) {
  float* row = rows.first;
  for (int64_t i = 0; i < count; ++i, row += rows.stride) pointers[i] = row;
  rows.first = row;
}

}  // namespace

PackedMatrix::PackedMatrix(Isa isa, int64_t depth, int64_t columns)
    : routines_(&GemmFor(isa)),
      depth_(depth),
      columns_(columns),
      vectors_(CeilDiv(columns, routines_->lanes)),
      panels_(CeilDiv(vectors_, routines_->panel_vectors)) {}

int64_t PackedMatrix::floats() const {
  return RoundUp(vectors_ * routines_->lanes * (depth_ + 1), kLineFloats);
}

// The vectors are spread evenly, since a last panel of one vector would be bound by its loads.
Range PackedMatrix::ColumnsOf(Range panels) const {
  const auto start = [&](int64_t panel) { return vectors_ * panel / panels_ * routines_->lanes; };
  return {start(panels.begin), std::min(start(panels.end), columns_)};
}

void PackedMatrix::PackInto(float* memory, const StridedMatrix& matrix, const float* bias) {
  data_ = memory;
  for (int64_t panel = 0; panel < panels_; ++panel) {
    const Range columns = ColumnsOf({panel, panel + 1});
    const int64_t width = RoundUp(columns.size(), routines_->lanes);
    float* to = memory + columns.begin * (depth_ + 1);
    std::fill_n(to, width, 0.0F);
    if (bias != nullptr) std::copy_n(bias + columns.begin, columns.size(), to);
    routines_->pack(matrix.data + columns.begin * matrix.column_stride, depth_, matrix.row_stride,
                    columns.size(), matrix.column_stride, to + width);
  }
}

void PackedMatrix::Pack(const StridedMatrix& matrix, const float* bias) {
  owned_ = AllocateAligned(floats() * sizeof(float));
  PackInto(static_cast<float*>(owned_.get()), matrix, bias);
}

void PackedMatrix::Unpack(float* matrix, int64_t row_stride) const {
  for (int64_t panel = 0; panel < panels_; ++panel) {
    const Range columns = ColumnsOf({panel, panel + 1});
    const int64_t width = RoundUp(columns.size(), routines_->lanes);
    for (int64_t row = 0; row < depth_; ++row) {
      std::copy_n(Panel(columns) + (row + 1) * width, columns.size(),
                  matrix + row * row_stride + columns.begin);
    }
  }
}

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
Gemm::Gemm(Isa isa, const PackedMatrix& right, Range panels, const RowLayout& layout,
           const Epilogue& epilogue)
    : gemm_(&GemmFor(isa)),
      elementwise_(&ElementwiseFor(isa)),
      right_(&right),
      panels_(panels),
      layout_(layout),
      epilogue_(epilogue),
      block_rows_(BlockRows(layout.length)) {}

// A block of left rows shares the L2 cache with a panel, which is at most as large.
int64_t Gemm::BlockRows(int64_t depth) {
  constexpr int64_t kBlockFloats = 64 << 10;
  constexpr int64_t kTileMultiple = 24;
  const int64_t rows = kBlockFloats / std::max<int64_t>(depth, 1) / kTileMultiple * kTileMultiple;
  return std::clamp(rows, 2 * kTileMultiple, kBlockRows);
}

int64_t Gemm::GateScratchFloats(int64_t depth) {
  return BlockRows(depth) * RoundUp(depth, kLineFloats);
}

void Gemm::SetGate(const float* gate, float* scratch) {
  Flush();
  gate_ = gate;
  gate_scratch_ = scratch;
}

void Gemm::Add(int64_t count, Rows left, Rows out, Rows residual) {
  while (count > 0) {
    const int64_t taken = std::min(count, block_rows_ - rows_);
    ListRows(&left_[rows_], taken, left);
    ListRows(&out_[rows_], taken, out);
    if (residual.first != nullptr) {
      ListRows(&residual_[rows_], taken, residual);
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
  if (gate_ != nullptr) gemm_->gate_rows(left_.data(), rows_, gate_, layout_.length, gate_scratch_);
  const auto repeat_last = [&](auto& pointers) {
    std::fill_n(&pointers[rows_], PanelProduct::kSpareRows, pointers[rows_ - 1]);
  };
  const bool is_cheap = IsCheap(epilogue_.activation);
  const bool adds_residual = residual_[0] != nullptr && is_cheap;
  repeat_last(left_);
  repeat_last(out_);
  if (adds_residual) repeat_last(residual_);

  PanelProduct product = {.left = left_.data(),
                          .out = out_.data(),
                          .residual = adds_residual ? residual_.data() : nullptr,
                          .rows = rows_,
                          .layout = layout_,
                          .epilogue = &epilogue_};
  const int64_t several = gemm_->lone_row_panels;
  for (int64_t panel = panels_.begin; panel < panels_.end;) {
    const bool takes_several = rows_ == 1 && panel + several <= panels_.end &&
                               right_->ColumnsOf({panel, panel + several}).size() ==
                                   several * gemm_->panel_vectors * gemm_->lanes;
    const int64_t end = panel + (takes_several ? several : 1);
    product.columns = right_->ColumnsOf({panel, end});
    product.panel = right_->Panel(product.columns);
    (takes_several ? gemm_->multiply_lone_row : gemm_->multiply)(product);
    panel = end;
  }
  if (!is_cheap) FinishCostlyActivation();
  rows_ = 0;
}

// The block is still in the cache. Adjacent rows go together, as each may be only a few floats.
void Gemm::FinishCostlyActivation() {
  const Range columns = right_->ColumnsOf(panels_);
  const int64_t width = columns.size();
  const bool has_residual = residual_[0] != nullptr;
  const auto adjoins = [&](int64_t row) {
    return out_[row] == out_[row - 1] + width &&
           (!has_residual || residual_[row] == residual_[row - 1] + width);
  };
  for (int64_t first = 0, end = 1; first < rows_; first = end++) {
    while (end < rows_ && adjoins(end)) ++end;
    FinishSums(*elementwise_, epilogue_, out_[first] + columns.begin,
               has_residual ? residual_[first] + columns.begin : nullptr, (end - first) * width);
  }
}

}  // namespace proa::core::cpu
