#include "ops/integers.h"
#include "ops/spread.h"
#include "support/cases.h"
#include "support/choices.h"

namespace proa::core::testing {
namespace {

/// A dense and then a depthwise one, with bytes between them.
Value ThroughIntegerLayers(Network& net, Value x, const Window& window, int64_t channels) {
  const Value step = net.b.Scalar(0.05);
  const Value zero_point = net.b.Scalar(100);
  x = net.b.Apply(Quantize{}, {x, net.b.Scalar(20), zero_point});
  for (const int64_t groups : {int64_t{1}, channels}) {
    const Shape weights = {window.y.size, window.x.size, x.dim(3).offset() / groups, channels};
    x = net.b.Apply(IntegerLayer{window, groups, {}, true, {{}, 20, 100}},
                    {x,
                     net.b.Constant(Levels(net.random, weights, DType::kInt8, -128, 127)),
                     {},
                     {},
                     net.Weights({channels}, -0.003F, 0.003F),
                     step,
                     zero_point});
  }
  return net.b.Apply(Dequantize{}, {x, step, zero_point});
}

Value RandomImageStep(Network& net, Value x) {
  Random& random = net.random;
  const Shape shape = Constants(x.shape()).value();
  const int64_t channels = random.OneOf({3, 16, 20});
  const auto enlarged = [&](int64_t depth) {
    const Value small = net.Input({shape[0], CeilDiv(shape[1], 3), CeilDiv(shape[2], 2), depth});
    return net.b.Apply(
        Resize{
            {shape[1], shape[2]}, {}, random.OneOf({Resize::Mode::kLinear, Resize::Mode::kFloor})},
        {small});
  };
  Window window = AnyWindow(random, false);
  window.padding = Window::Padding::kSameUpper;
  switch (random.Int(0, 11)) {
    case 0: return Layer(net, Linear{}, x, {shape[3], channels})[0];
    case 1:
      return Layer(net, Conv{window, shape[3]}, x, {window.y.size, window.x.size, 1, shape[3]})[0];
    case 2:
      return Layer(net, Conv{window}, x, {window.y.size, window.x.size, shape[3], channels})[0];
    case 3:
      return Layer(net, Conv{{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}}, x, {3, 3, shape[3], channels})[0];
    case 4: return net.b.Apply(Pool{AnyPoolKind(random), {{2, 1, 1, 0, 1}, {3, 2, 1, 1, 1}}}, {x});
    case 5: return net.b.Apply(Concat{3}, {enlarged(channels), x, enlarged(2)});
    case 6:
      return net.b.Apply(
          Chain{{{Binary{Binary::Fn::kMul}, 0, 1}, {Binary{Binary::Fn::kAdd}, 3, 2}}},
          {net.Input({shape[0], 1, 1, shape[3]}), x, enlarged(shape[3])});
    case 7: return net.b.Apply(Linear{}, {enlarged(5), net.Weights({5, shape[3]}), {}, x});
    case 8: return SomeChannels(net, x);
    case 9: return ThroughIntegerLayers(net, x, window, channels);
    case 10:
      if (shape[1] * shape[2] > 2000) return x;
      return net.b.Apply(SpreadTaps{random.OneOf({2, 4})},
                         {Layer(net, Linear{}, x, {shape[3], 45})[0]});
    default: {
      if (shape[1] * shape[2] > 2000) return x;
      const WindowAxis y = {random.Int(2, 4), 2};
      return Layer(net, ConvTranspose{{y, {2, 2}}}, x, {y.size, 2, shape[3], channels})[0];
    }
  }
}

}  // namespace

void AddRandomImageNetwork(Network& net) {
  Random& random = net.random;
  const bool is_line = random.Flip();
  Value x = compose::ToChannelsLast(
      net.b, net.Input({random.Int(1, 2), 3, is_line ? random.Int(1, 12) : random.Int(30, 70),
                        is_line ? random.Int(60, 300) : random.Int(1, 60)}));
  for (int64_t steps = random.Int(1, 7); steps > 0; --steps) x = RandomImageStep(net, x);
  net.Output(x);
}

}  // namespace proa::core::testing
