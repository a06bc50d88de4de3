
#include "formats/paddle/converters.h"

namespace proa::core::paddle {
namespace {

Value Multiply(Site& op, GraphBuilder& b, bool transpose_x, bool transpose_y) {
  Value x = op.Input("X");
  Value y = op.Input("Y");
  if (transpose_x) x = idioms::MatrixTransposed(b, x);
  if (transpose_y) y = idioms::MatrixTransposed(b, y);
  return compose::MatrixProduct(b, x, y);
}

void ConvertMatmul(Site& op, GraphBuilder& b) {
  op.Expect("head_number", 1);
  const Value product = Multiply(op, b, op.Flag("transpose_X"), op.Flag("transpose_Y"));
  op.SetOutput(idioms::Times(b, product, op.Float("alpha", 1)));
}

void ConvertMatmulV2(Site& op, GraphBuilder& b) {
  op.SetOutput(Multiply(op, b, op.Flag("trans_x"), op.Flag("trans_y")));
}

/// Each operand is a matrix whose rows are its leading axes.
void ConvertMul(Site& op, GraphBuilder& b) {
  op.Ignore({"scale_x", "scale_y", "scale_out"});  // For oneDNN's INT8 kernel.
  const Value x = op.Input("X");
  const Value y = op.Input("Y");
  const int64_t y_rows = NormalizeAxis(op.Int("y_num_col_dims", 1), y.rank());
  const Value rows = compose::Flatten(b, x, op.Int("x_num_col_dims", 1), -1);
  const Value product = compose::MatrixProduct(b, rows, idioms::AsMatrix(b, y, y_rows));
  Dims shape(rows.shape().begin(), rows.shape().end() - 1);
  shape.insert(shape.end(), y.shape().begin() + y_rows, y.shape().end());
  op.SetOutput(compose::Reshaped(b, product, std::move(shape)));
}

}  // namespace

Family ProductConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"bmm", ConvertMatmulV2},
      {"matmul", ConvertMatmul},
      {"matmul_v2", ConvertMatmulV2},
      {"mul", ConvertMul},
  };
  return kTable;
}

}  // namespace proa::core::paddle
