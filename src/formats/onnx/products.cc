#include <cmath>

#include "formats/onnx/converters.h"
#include "ops/products.h"

namespace proa::core::onnx {
namespace {

void ConvertMatMul(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::MatrixProduct(b, op.Input(0), op.Input(1)));
}

void ConvertGemm(Site& op, GraphBuilder& b) {
  const auto matrix = [&](size_t index, std::string_view transposed) {
    const Value x = op.Input(index);
    const bool any_rank = index == 0 && op.opset() >= 29;
    Require(x.rank() == 2 || any_rank, "input {} must be a matrix, got {}", index, x.type());
    return op.Flag(transposed) ? idioms::MatrixTransposed(b, x) : x;
  };
  const Value left = matrix(0, "transA");
  const Value right = matrix(1, "transB");
  const auto factor = [&](std::string_view name) {
    const float value = op.Float(name, 1);
    Require<UnsupportedError>(IsFloat(left.dtype()) || (value >= 0 && std::trunc(value) == value),
                              "{} = {} is not supported for {}", name, value, left.dtype());
    return value;
  };
  Value y = idioms::Times(b, compose::MatrixProduct(b, left, right), factor("alpha"));
  const float beta = factor("beta");
  if (const Value bias = op.Optional(2); bias && beta != 0) {
    b.sizes().RequireBroadcastsTo(bias.shape(), y.shape());
    y = compose::Add(b, y, idioms::Times(b, bias, beta));
  }
  op.SetOutput(y);
}

void ConvertEinsum(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::Einsum(b, op.Text("equation"), op.AllInputs()));
}

void ConvertDet(Site& op, GraphBuilder& b) { op.SetOutput(b.Apply(Determinant{}, {op.Input(0)})); }

}  // namespace

Family ProductConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"Det", ConvertDet},
      {"Einsum", ConvertEinsum},
      {"Gemm", ConvertGemm},
      {"MatMul", ConvertMatMul},
  };
  return kTable;
}

}  // namespace proa::core::onnx
