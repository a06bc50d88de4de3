#include "support/layer_cases.h"

#include "ops/integers.h"
#include "support/choices.h"

namespace proa::core::testing {
namespace {

ByteQuantizer AnyQuantizer(Random& random) {
  const Quantize rule = {random.OneOf({255, 255, 254, 15}), random.Flip(), random.Flip()};
  return {rule, rule.divides ? 1.0F / 32 : 32, static_cast<float>(random.Int(0, rule.highest))};
}

Shape AnyImageOrMatrix(Random& random) {
  const int64_t channels = Channels(random);
  return random.OneOf<Shape>({{2, 3, random.Int(1, 9), channels}, {random.Int(1, 300), channels}});
}

}  // namespace

Values LinearCase(Network& net) {
  Random& random = net.random;
  Shape shape = random.OneOf<Shape>(
      {{}, {random.Int(1, 9)}, {2, random.Int(1, 130)}, {2, 3, random.Int(1, 20)}, {2, 1, 2, 3}});
  shape.push_back(Channels(random) + net.extra);
  const Value x = net.Input(shape);
  const Value gate =
      shape.size() > 1 && random.Flip() ? net.Input({shape[0], shape.back()}) : Value();
  return Layer(net, Linear{}, x,
               {shape.back(), random.Flip() ? Channels(random) : 32 * random.Int(2, 9)}, gate);
}

Values ConvCase(Network& net) {
  Random& random = net.random;
  Window window = AnyWindow(random, true);
  if (random.Flip()) {
    const int64_t channels = Channels(random);
    return Layer(net, Conv{window, channels}, ImageFor(net, window, channels),
                 {window.y.size, window.x.size, 1, channels});
  }
  if (random.Flip()) window = {{3, 1, 1, random.Int(0, 1), 1}, {3, 1, 1, 1, random.Int(0, 2)}};
  if (random.Int(0, 9) == 0) {
    window = {{random.Int(3, 7), 1, 1, random.Int(0, 3), 2}, {random.Int(3, 7), 1, 1, 1, 3}};
    return Layer(
        net, Conv{window}, ImageFor(net, window, 21 + net.extra),
        {window.y.size, window.x.size, 21 + net.extra, random.OneOf({16, 27}) + net.extra});
  }
  const int64_t groups = random.OneOf({1, 1, 1, 3});
  const int64_t depth = groups == 1 && window.y.size < 5
                            ? random.OneOf({1, 3, 6, 16, 21, 36}) + net.extra
                            : random.Int(1, 3);
  return Layer(net, Conv{window, groups}, ImageFor(net, window, depth * groups),
               {window.y.size, window.x.size, depth,
                groups == 1 ? Channels(random) : groups * (random.Int(1, 18) + net.extra)});
}

Values ConvTransposeCase(Network& net) {
  Random& random = net.random;
  ConvTranspose op = {AnyWindow(random, false), random.OneOf({1, 1, 2})};
  op.output_padding = {random.Int(0, op.window.y.stride - 1),
                       random.Int(0, op.window.x.stride - 1)};
  if (random.Flip()) {
    op.window.x = {op.window.x.stride, op.window.x.stride};
    op.output_padding[1] = 0;
  }
  const int64_t depth = random.OneOf({1, 2, 3, 5, 24}) + net.extra;
  const Value x = net.Input({random.Int(1, 2), op.window.y.size + random.Int(0, 2),
                             op.window.x.size + random.Int(0, 9), depth * op.groups});
  return Layer(net, op, x,
               {op.window.y.size, op.window.x.size, depth,
                op.groups * (random.OneOf({1, 5, 17}) + net.extra)});
}

/// Many of its inputs fall on ties, and some on neither side of any level.
Values QuantizeCase(Network& net) {
  Random& random = net.random;
  Tensor x = random.Floats(AnyImageOrMatrix(random), -600, 600);
  for (float& element : x.values<float>()) {
    element = random.Int(0, 99) == 0 ? random.OneOf({NAN, INFINITY, -INFINITY, 1e30F})
                                     : std::trunc(element) / 64;
  }
  const auto [rule, factor, zero_point] = AnyQuantizer(random);
  return net.b.ApplyAll(rule, {net.Input(x), net.b.Scalar(factor), net.b.Scalar(zero_point)});
}

Values DequantizeCase(Network& net) {
  Random& random = net.random;
  const Value x = net.Input(Levels(random, AnyImageOrMatrix(random), DType::kUInt8, 0, 255));
  return net.b.ApplyAll(
      Dequantize{}, {x, net.Input(Shape()), net.b.Scalar(static_cast<double>(random.Int(0, 255)))});
}

/// A float layer's sizes and epilogue, on levels over their whole range.
Values IntegerLayerCase(Network& net) {
  Random& random = net.random;
  Network floats(random.Int(0, INT32_MAX));
  const Node& twin = *(random.Int(0, 2) == 0 ? LinearCase(floats) : ConvCase(floats))[0].producer();
  const Conv* conv = twin.op.As<Conv>();
  IntegerLayer op = conv != nullptr ? IntegerLayer{conv->window, conv->groups, conv->epilogue}
                                    : IntegerLayer{.epilogue = twin.op.As<Linear>()->epilogue};
  op.requantizes = random.Flip();
  op.output = AnyQuantizer(random);
  const auto shape_of = [&](size_t operand) {
    return Constants(twin.inputs[operand].shape()).value_or(Shape());
  };
  const Shape weights = shape_of(kLayerWeights);
  const float step =
      0.01F / std::sqrt(static_cast<float>(Product(weights)) / static_cast<float>(weights.back()));
  const bool is_wide = random.Int(0, 3) == 0;
  return net.b.ApplyAll(
      op, {net.Input(Levels(random, shape_of(kLayerInput), DType::kUInt8, 0, 255)),
           net.b.Constant(is_wide ? Levels(random, weights, DType::kInt16, -255.9F, 255)
                                  : Levels(random, weights, DType::kInt8, -128.9F, 127)),
           twin.Optional(kLayerBias) ? net.Weights({weights.back()}) : Value(),
           twin.Optional(kLayerResidual) ? net.Input(shape_of(kLayerResidual)) : Value(),
           net.Weights({weights.back()}, -step, step), net.Input(random.Floats({}, 0.01F, 0.03F)),
           net.Input(TensorOf<float>({static_cast<float>(random.Int(0, 255))}, {}))});
}

}  // namespace proa::core::testing
