#include "cpu/panels.h"

#include <algorithm>

#include "base/processor.h"
#include "cpu/image.h"

namespace proa::core::cpu {

Panels::Panels(Isa isa, Terms terms, int64_t depth, int64_t columns, int64_t run)
    : gemm_(&GemmFor(isa)),
      routines_(terms == Terms::kFloat ? &gemm_->floats : IntegerGemmFor(isa, terms)),
      header_rows_(HeaderRows(terms)),
      words_(CeilDiv(depth, TermsPerWord(terms))),
      columns_(columns),
      vectors_(CeilDiv(columns, gemm_->lanes)),
      count_(CeilDiv(vectors_, gemm_->panel_vectors)) {
  if (run > 1) FoldIfFaster(run);
  narrowest_ = vectors_ / std::max<int64_t>(count_, 1);
  wider_panels_ = vectors_ - narrowest_ * count_;
}

void Panels::FoldIfFaster(int64_t run) {
  const int64_t depth = words_;
  int64_t fewest_instructions = vectors_ * depth;
  for (size_t i = 0; i < kFolds.size(); ++i) {
    // Two shuffles and a sum halve a pair of vectors, and each waits for the one before.
    constexpr int64_t kHalving = 4;
    const int64_t vectors = CeilDiv(columns_ * kFolds[i], gemm_->lanes);
    const int64_t halvings = CeilDiv(vectors, 2) + (kFolds[i] == 4 ? 1 : 0);
    const int64_t instructions = vectors * depth / kFolds[i] + kHalving * halvings;
    if (run % kFolds[i] != 0 || std::ranges::count(kFoldedVectors, vectors) == 0 ||
        instructions >= fewest_instructions)
      continue;
    fewest_instructions = instructions;
    routines_ = &gemm_->folded[i];
    fold_ = kFolds[i];
    words_ = depth / fold_;
    vectors_ = vectors;
  }
}

int64_t Panels::floats() const {
  return RoundUp(vectors_ * gemm_->lanes * (header_rows_ + words_), kLineFloats);
}

// The vectors are spread evenly, since a last panel of one vector would be bound by its loads.
Range Panels::ColumnsOf(Range panels) const {
  const auto start = [&](int64_t panel) {
    return (panel * narrowest_ + std::min(panel, wider_panels_)) * gemm_->lanes;
  };
  return {start(panels.begin), std::min(start(panels.end), columns_)};
}

void Panels::Multiply(PanelProduct product, Range panels) const {
  // What is in use of a panel shares the L2 cache with what is fetched next, and with left rows.
  const int64_t most_floats = L2CacheBytes() / 4 / int64_t{sizeof(float)};
  const int64_t width = gemm_->panel_vectors * gemm_->lanes;
  const bool is_deep = words_ * width > most_floats;
  const bool is_sliced = is_deep && routines_ == &gemm_->floats && product.rows > 1;
  // Weights that fill much of the cache come from far away in each run.
  product.prefetches = floats() > most_floats && (is_sliced || !is_deep);
  const int64_t several = gemm_->lone_row_panels;
  for (int64_t panel = panels.begin; panel < panels.end;) {
    const bool takes_several = product.rows == 1 && panel + several <= panels.end &&
                               ColumnsOf({panel, panel + several}).size() == several * width;
    const int64_t end = panel + (takes_several ? several : 1);
    product.columns = ColumnsOf({panel, end});
    product.panel = PanelOf(product.columns);
    if (is_sliced) {
      MultiplyInSlices(product, most_floats / width);
    } else {
      (takes_several ? routines_->multiply_lone_row : routines_->multiply)(product);
    }
    panel = end;
  }
}

// The sums wait in the output between slices, so no bit of them changes.
void Panels::MultiplyInSlices(const PanelProduct& whole, int64_t most_terms) const {
  static constexpr Epilogue kNone;
  const RowLayout& layout = whole.layout;
  const int64_t parts = layout.runs == 1 ? CeilDiv(layout.length, most_terms) : 1;
  PanelProduct slice = whole;
  for (int64_t line = 0; line < layout.lines; ++line) {
    for (int64_t part = 0; part < parts; ++part) {
      const Range terms = Range{0, layout.length}.Part(part, parts);
      const bool is_last = line + 1 == layout.lines && part + 1 == parts;
      slice.layout = {.length = terms.size(),
                      .runs = layout.runs,
                      .run_stride = layout.run_stride,
                      .offset = layout.offset + line * layout.line_stride + terms.begin};
      slice.epilogue = is_last ? whole.epilogue : &kNone;
      slice.residual = is_last ? whole.residual : nullptr;
      routines_->multiply(slice);
      slice.panel += slice.layout.depth() * RoundUp(whole.columns.size(), gemm_->lanes);
      slice.resumes = true;
    }
  }
}

}  // namespace proa::core::cpu
