#include "formats/onnx/converters.h"

namespace proa::core::onnx {
namespace {

void ConvertMatMul(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::MatrixProduct(b, op.Input(0), op.Input(1)));
}

void ConvertGemm(Site& op, GraphBuilder& b) {
  const auto matrix = [&](size_t index, std::string_view transposed) {
    const Value x = op.Input(index);
    Require(x.rank() == 2, "input {} must be a matrix, got {}", index, x.type());
    return op.Flag(transposed) ? idioms::MatrixTransposed(b, x) : x;
  };
  const Value left = matrix(0, "transA");
  const Value right = matrix(1, "transB");
  Value y = idioms::Times(b, compose::MatrixProduct(b, left, right), op.Float("alpha", 1));
  const float beta = op.Float("beta", 1);
  if (const Value bias = op.Optional(2); bias && beta != 0) {
    b.sizes().RequireBroadcastsTo(bias.shape(), y.shape());
    y = compose::Add(b, y, idioms::Times(b, bias, beta));
  }
  op.SetOutput(y);
}

}  // namespace

Family ProductConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"Gemm", ConvertGemm},

      {"MatMul", ConvertMatMul},
  };
  return kTable;
}

}  // namespace proa::core::onnx
