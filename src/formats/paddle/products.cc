#include "ops/products.h"
#include "formats/paddle/converters.h"
#include "ops/inverse.h"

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

void ConvertMatrixVector(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::MatrixProduct(b, op.Input("X"), op.Input("Vec")));
}

void ConvertDot(Site& op, GraphBuilder& b) {
  const Value products = compose::Mul(b, op.Input("X"), op.Input("Y"));
  const bool keeps = std::ssize(op.DeclaredOutput("Out").shape) == products.rank();  // Before 2.5.
  op.SetOutput(compose::Reduced(b, products, Reduce::Fn::kSum, {-1}, keeps));
}

void ConvertAddProduct(Site& op, GraphBuilder& b) {
  const Value product = idioms::Times(b, Multiply(op, b, false, false), op.Double("Alpha", 1));
  op.SetOutput(compose::Add(b, product, idioms::Times(b, op.Input("Input"), op.Double("Beta", 1))));
}

void ConvertLinear(Site& op, GraphBuilder& b) {
  const Value product = Multiply(op, b, false, op.Flag("transpose_weight"));
  op.SetOutput(compose::Add(b, product, op.Input("Bias")));
}

void ConvertMultiDot(Site& op, GraphBuilder& b) {
  Value product;
  for (const Value x : op.Inputs("X"))
    product = product ? compose::MatrixProduct(b, product, x) : x;
  Require(static_cast<bool>(product), "there are no inputs");
  op.SetOutput(product);
}

void ConvertBilinear(Site& op, GraphBuilder& b) {
  const Value product =
      compose::Einsum(b, "bi,oij,bj->bo", {op.Input("X"), op.Input("Weight"), op.Input("Y")});
  const Value bias = op.Optional("Bias");
  op.SetOutput(bias ? compose::Add(b, product, bias) : product);
}

void ConvertInverse(Site& op, GraphBuilder& b) {
  op.SetOutput("Output", b.Apply(MatrixInverse(), {op.Input("Input")}));
}

void ConvertDeterminant(Site& op, GraphBuilder& b) {
  op.SetOutput(b.Apply(Determinant(), {op.Input("Input")}));
}

void ConvertEinsum(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Einsum(b, op.Text("equation"), op.Inputs("Operands")));
}

}  // namespace

Family ProductConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"addmm", ConvertAddProduct},
      {"baddbmm", ConvertAddProduct},
      {"bilinear_tensor_product", ConvertBilinear},
      {"bmm", ConvertMatmulV2},
      {"determinant", ConvertDeterminant},
      {"dot", ConvertDot},
      {"einsum", ConvertEinsum},
      {"inverse", ConvertInverse},
      {"linear_v2", ConvertLinear},
      {"matmul", ConvertMatmul},
      {"matmul_v2", ConvertMatmulV2},
      {"mul", ConvertMul},
      {"multi_dot", ConvertMultiDot},
      {"mv", ConvertMatrixVector},
  };
  return kTable;
}

Signatures ProductSignatures() {
  static constexpr PirSignature kTable[] = {
      {"addmm", "addmm", "Input X Y", "alpha Alpha beta Beta"},
      {"baddbmm", "baddbmm", "Input X Y", "alpha Alpha beta Beta"},
      {"bilinear", "bilinear_tensor_product", "X Y Weight Bias"},
      {"bmm", "bmm", "X Y"},
      {"det", "determinant", "Input"},
      {"dot", "dot", "X Y"},
      {"einsum", "einsum", "Operands"},
      {"inverse", "inverse", "Input", "", "Output"},
      {"linear_v2", "linear_v2", "X Y Bias"},
      {"matmul", "matmul_v2", "X Y", "transpose_x trans_x transpose_y trans_y"},
      {"matmul_with_flatten", "mul", "X Y"},
      {"multi_dot"},
      {"mv", "mv", "X Vec"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
