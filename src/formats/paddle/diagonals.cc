#include "formats/paddle/converters.h"

// Operators on the diagonals and triangles of matrices.

namespace proa::core::paddle {
namespace {

/// Booleans that are true `offset` places to the right of the main diagonal.
Value OnDiagonal(GraphBuilder& b, const Dim& rows, const Dim& columns, int64_t offset) {
  return compose::Compared(b, Compare::Fn::kEqual, compose::DiagonalOffsets(b, rows, columns),
                           static_cast<double>(offset));
}

Value OffsetDiagonal(GraphBuilder& b, Value x, int64_t offset, int64_t rows, int64_t columns) {
  x = compose::Sliced(b, x, offset < 0 ? rows : columns, std::abs(offset), kMaxAxisSize);
  const Dim count = Min(x.dim(rows), x.dim(columns));
  Slice square;
  for (const Dim& size : x.shape()) square.axes.push_back({0, size});
  for (const int64_t axis : {rows, columns})
    square.axes[NormalizeAxis(axis, x.rank())].count = count;
  return compose::Diagonal(b, b.Apply(std::move(square), {x}), rows, columns);
}

/// Square matrices that have the last axis of `x` on a diagonal, and `filler` elsewhere.
Value Embedded(GraphBuilder& b, Value x, int64_t offset, double filler) {
  const Dim side = x.dim(-1) + std::abs(offset);
  Dims before(x.rank());
  Dims after(x.rank());
  (offset > 0 ? before : after).back() = std::abs(offset);
  const Value row = compose::Padded(b, x, Pad::Mode::kConstant, before, after);
  return compose::Select(b, OnDiagonal(b, side, side, offset), compose::Unsqueeze(b, row, {-2}),
                         b.Scalar(filler, x.dtype()));
}

Value NamedDiagonal(Site& op, GraphBuilder& b) {
  return OffsetDiagonal(b, op.Input("Input"), op.Int("offset", 0), op.Int("axis1", 0),
                        op.Int("axis2", 1));
}

void ConvertDiagonal(Site& op, GraphBuilder& b) { op.SetOutput(NamedDiagonal(op, b)); }

void ConvertTrace(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Reduced(b, NamedDiagonal(op, b), Reduce::Fn::kSum, {-1}, false));
}

/// Makes a matrix of a vector, and a vector of a matrix.
void ConvertDiag(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const int64_t offset = op.Int("offset", 0);
  const double filler = op.Double("padding_value", 0);
  op.SetOutput(x.rank() == 2 ? OffsetDiagonal(b, x, offset, 0, 1)
                             : Embedded(b, compose::Flatten(b, x, 0, -1), offset, filler));
}

void ConvertDiagEmbed(Site& op, GraphBuilder& b) {
  const Value matrices = Embedded(b, op.Input("Input"), op.Int("offset", 0), 0);
  const int64_t rank = matrices.rank();
  const int64_t rows = NormalizeAxis(op.Int("dim1", -2), rank);
  const int64_t columns = NormalizeAxis(op.Int("dim2", -1), rank);
  Permutation perm;
  for (int64_t axis = 0, next = 0; axis < rank; ++axis) {
    perm.push_back(axis == rows ? rank - 2 : axis == columns ? rank - 1 : next++);
  }
  op.SetOutput(compose::Transposed(b, matrices, perm));
}

void ConvertEye(Site& op, GraphBuilder& b) {
  const Dims rows = op.Sizes("num_rows");
  Dims columns = op.Sizes("num_columns");
  if (columns.empty() || columns[0] == -1) columns = rows;
  Require(rows.size() == 1, "num_rows must be one integer, got {}", Listed(rows));
  const DType dtype = op.Type("dtype").value_or(DType::kFloat32);
  op.SetOutput(compose::CastTo(b, OnDiagonal(b, rows[0], columns[0], 0), dtype));
}

/// PIR has an operator for each triangle.
void ConvertTriangle(Site& op, GraphBuilder& b) {
  const Value lower = op.Optional("Lower");
  const bool is_upper = !lower && !op.Flag("lower");
  op.SetOutput(
      compose::Triangle(b, lower ? lower : op.Input("X"), is_upper, op.Int("diagonal", 0)));
}

}  // namespace

Family DiagonalConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"diag_embed", ConvertDiagEmbed}, {"diag_v2", ConvertDiag},
      {"diagonal", ConvertDiagonal},    {"eye", ConvertEye},
      {"trace", ConvertTrace},          {"tril_triu", ConvertTriangle},
  };
  return kTable;
}

Signatures DiagonalSignatures() {
  static constexpr PirSignature kTable[] = {
      {"diag", "diag_v2"},
      {"diag_embed", "diag_embed", "Input"},
      {"diagonal", "diagonal", "Input"},
      {"eye", "eye", "num_rows num_columns"},
      {"trace", "trace", "Input"},
      {"tril", "tril_triu", "Lower"},
      {"triu", "tril_triu"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
