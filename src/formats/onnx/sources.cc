#include <algorithm>

#include "formats/onnx/converters.h"
#include "tensor/elements.h"

// Operators that make a tensor from attributes or sizes alone.

namespace proa::core::onnx {
namespace {

Tensor ConstantValue(Site& op) {
  if (op.Has("value")) return op.TensorAttribute("value");
  if (op.Has("value_int")) return TensorOf<int64_t>({op.Int("value_int")}, {});
  if (op.Has("value_float")) return TensorOf<float>({op.Float("value_float")}, {});
  if (op.Has("value_ints")) {
    const std::vector<int64_t> values = op.Ints("value_ints");
    return TensorOf(values, {std::ssize(values)});
  }
  if (op.Has("value_floats")) {
    const std::vector<double> values = op.Floats("value_floats");
    return Converted(TensorOf(values, {std::ssize(values)}), DType::kFloat32);
  }
  op.RequireAllRead();
  Fail("attribute 'value' is missing");
}

void ConvertConstant(Site& op, GraphBuilder& b) { op.SetOutput(b.Constant(ConstantValue(op))); }

void ConvertConstantOfShape(Site& op, GraphBuilder& b) {
  const Value value = op.Has("value") ? b.Constant(op.TensorAttribute("value")) : b.Scalar(0);
  op.SetOutput(b.Apply(Expand{b.ToSizes(op.Input(0))}, {compose::Reshaped(b, value, {})}));
}

void ConvertShape(Site& op, GraphBuilder& b) {
  const Dims& shape = op.Input(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t axis = op.Int(name, fallback);
    return shape.begin() + std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const auto start = bound("start", 0);
  op.SetOutput(b.FromSizes({start, std::max(start, bound("end", rank))}));
}

void ConvertSize(Site& op, GraphBuilder& b) {
  op.SetOutput(b.FromSizes({Product(op.Input(0).shape())}, DType::kInt64, Shape{}));
}

}  // namespace

Family SourceConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"Constant", ConvertConstant},
      {"ConstantOfShape", ConvertConstantOfShape},
      {"Shape", ConvertShape},
      {"Size", ConvertSize},
  };
  return kTable;
}

}  // namespace proa::core::onnx
