#include <algorithm>
#include <bit>

#include "formats/onnx/converters.h"
#include "formats/onnx/tensor_proto.h"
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

void ConvertRange(Site& op, GraphBuilder& b) {
  op.Expect("stash_type", 1);
  op.SetOutput(compose::Arange(b, op.Input(0), op.Input(1), op.Input(2)));
}

DType DTypeOr(Site& op, DType fallback) {
  return op.Has("dtype") ? ElementType(op.Int("dtype")) : fallback;
}

void ConvertEyeLike(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  Require(x.rank() == 2, "the input must be a matrix, got {}", x.type());
  const Value ones =
      compose::Compared(b, Compare::Fn::kEqual, compose::DiagonalOffsets(b, x.dim(0), x.dim(1)),
                        static_cast<double>(op.Int("k", 0)));
  op.SetOutput(compose::CastTo(b, ones, DTypeOr(op, x.dtype())));
}

void DrawRandom(Site& op, GraphBuilder& b, Random::Distribution distribution,
                const TensorType& like) {
  // Nodes without a seed must still differ from each other.
  const size_t place = std::hash<std::string>()(b.sizes().origin()) + b.graph().nodes().size();
  const int64_t seed =
      op.Has("seed") ? std::bit_cast<int64_t>(op.Double("seed")) : static_cast<int64_t>(place);
  const bool is_normal = distribution == Random::Distribution::kNormal;
  const float shift = op.Float(is_normal ? "mean" : "low", 0);
  const float scale = is_normal ? op.Float("scale", 1) : op.Float("high", 1) - shift;
  const Value unit = b.Apply(Random{distribution, like.shape, seed}, {});
  const Value y = idioms::Plus(b, idioms::Times(b, unit, scale), shift);
  op.SetOutput(compose::CastTo(b, y, DTypeOr(op, like.dtype)));
}

template <Random::Distribution kDistribution>
void ConvertRandom(Site& op, GraphBuilder& b) {
  DrawRandom(op, b, kDistribution, {DType::kFloat32, idioms::ToDims(op.Ints("shape"))});
}

template <Random::Distribution kDistribution>
void ConvertRandomLike(Site& op, GraphBuilder& b) {
  DrawRandom(op, b, kDistribution, op.Input(0).type());
}

}  // namespace

Family SourceConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"Constant", ConvertConstant},
      {"ConstantOfShape", ConvertConstantOfShape},
      {"EyeLike", ConvertEyeLike},
      {"RandomNormal", ConvertRandom<Random::Distribution::kNormal>},
      {"RandomNormalLike", ConvertRandomLike<Random::Distribution::kNormal>},
      {"RandomUniform", ConvertRandom<Random::Distribution::kUniform>},
      {"RandomUniformLike", ConvertRandomLike<Random::Distribution::kUniform>},
      {"Range", ConvertRange},
      {"Shape", ConvertShape},
      {"Size", ConvertSize},
  };
  return kTable;
}

}  // namespace proa::core::onnx
