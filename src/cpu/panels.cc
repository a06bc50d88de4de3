#include "cpu/panels.h"

#include <algorithm>

#include "cpu/image.h"

namespace proa::core::cpu {

Panels::Panels(Isa isa, Terms terms, int64_t depth, int64_t columns)
    : gemm_(&GemmFor(isa)),
      routines_(terms == Terms::kFloat ? &gemm_->floats : IntegerGemmFor(isa, terms)),
      header_rows_(HeaderRows(terms)),
      words_(CeilDiv(depth, TermsPerWord(terms))),
      columns_(columns),
      vectors_(CeilDiv(columns, gemm_->lanes)),
      count_(CeilDiv(vectors_, gemm_->panel_vectors)) {}

int64_t Panels::floats() const {
  return RoundUp(vectors_ * gemm_->lanes * (header_rows_ + words_), kLineFloats);
}

// The vectors are spread evenly, since a last panel of one vector would be bound by its loads.
Range Panels::ColumnsOf(Range panels) const {
  const auto start = [&](int64_t panel) { return vectors_ * panel / count_ * gemm_->lanes; };
  return {start(panels.begin), std::min(start(panels.end), columns_)};
}

void Panels::Multiply(PanelProduct product, Range panels) const {
  const int64_t several = gemm_->lone_row_panels;
  for (int64_t panel = panels.begin; panel < panels.end;) {
    const bool takes_several =
        product.rows == 1 && panel + several <= panels.end &&
        ColumnsOf({panel, panel + several}).size() == several * gemm_->panel_vectors * gemm_->lanes;
    const int64_t end = panel + (takes_several ? several : 1);
    product.columns = ColumnsOf({panel, end});
    product.panel = PanelOf(product.columns);
    (takes_several ? routines_->multiply_lone_row : routines_->multiply)(product);
    panel = end;
  }
}

}  // namespace proa::core::cpu
