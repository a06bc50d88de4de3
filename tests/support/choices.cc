#include "support/choices.h"

namespace proa::core::testing {

int64_t Channels(Random& random) {
  return random.OneOf({1, 2, 3, 4, 6, 7, 8, 11, 15, 16, 17, 24, 32, 33, 48, 67, 100});
}

Unary Activation(Random& random) {
  using Fn = Unary::Fn;
  return random.OneOf<Unary>({{},
                              {},
                              Unary::Relu(),
                              Unary::HardSigmoid(0.3F, 0.5F),
                              {Fn::kGate, -0.2F, 0.1F, -1, 0, 0.5F},
                              {Fn::kLeakyRelu, 0.1F},
                              {Fn::kSigmoid},
                              {Fn::kSwish, 1.5F},
                              {Fn::kGelu},
                              {Fn::kTanh}});
}

Window AnyWindow(Random& random, bool allow_same) {
  const auto axis = [&]() -> WindowAxis {
    const int64_t size = random.OneOf({1, 2, 3, 3, 3, 5, 5, 7});
    return {size, random.OneOf({1, 1, 1, 2, 2, 3}), random.OneOf({1, 1, 1, 1, 2}),
            random.Int(0, size - 1), random.Int(0, size - 1)};
  };
  using enum Window::Padding;
  return {axis(), axis(),
          allow_same ? random.OneOf({kExplicit, kExplicit, kSameUpper, kSameLower}) : kExplicit};
}

Value ImageFor(Network& net, const Window& window, int64_t channels) {
  Random& random = net.random;
  const auto least = [&](const WindowAxis& axis) {
    return std::max<int64_t>(-window.Travel(axis, 0).offset(), 1);
  };
  const int64_t wider = channels < 20 ? random.OneOf({0, 3, 20, 70}) : random.OneOf({0, 3, 20});
  return net.Input({random.Int(1, 2), least(window.y) + random.Int(0, 6),
                    least(window.x) + random.Int(wider / 2, wider), channels});
}

Tensor Levels(Random& random, Shape shape, DType dtype, float low, float high) {
  return Converted(random.Floats(std::move(shape), low, std::nextafter(high + 1, low)), dtype);
}

PoolKind AnyPoolKind(Random& random) { return random.OneOf({PoolKind::kMax, PoolKind::kAverage}); }

Value SomeChannels(Network& net, Value x) {
  const int64_t first = net.random.Int(0, x.dim(3).offset() - 1);
  const int64_t count = net.random.Int(1, x.dim(3).offset() - first);
  return net.b.Apply(Slice{{{0, x.dim(0)}, {0, x.dim(1)}, {0, x.dim(2)}, {first, count}}}, {x});
}

}  // namespace proa::core::testing
