#pragma once

#include <cmath>

#include "ops/layers.h"
#include "ops/resampling.h"
#include "support/network.h"

// The random choices that cases and networks are made of.

namespace proa::core::testing {

/// Below, at and above each vector width, and past a whole panel.
int64_t Channels(Random& random);
Unary Activation(Random& random);
Window AnyWindow(Random& random, bool allow_same);
PoolKind AnyPoolKind(Random& random);
/// Whole numbers from `low` to `high`.
Tensor Levels(Random& random, Shape shape, DType dtype, float low, float high);

/// An image that the window fits at least once. Some are wider than a tile of any kernel.
Value ImageFor(Network& net, const Window& window, int64_t channels);
Value SomeChannels(Network& net, Value x);

/// The layer with random weights, and perhaps a bias, an activation and a residual.
template <class T>
Values Layer(Network& net, T op, Value x, Shape weights, Value gate = {}) {
  Random& random = net.random;
  op.epilogue = {Activation(random), random.Flip()};
  const float limit =
      2 / std::sqrt(static_cast<float>(Product(weights)) / static_cast<float>(weights.back()));
  Values operands = {x,
                     net.Weights(weights, -limit, limit),
                     random.Flip() ? net.Weights({weights.back()}) : Value(),
                     {},
                     gate};
  if (random.Flip()) {
    operands[kLayerResidual] =
        net.Input(Constants(op.Infer({operands, net.b.sizes()}).shape).value_or(Shape()));
  }
  return net.b.ApplyAll(op, operands);
}

}  // namespace proa::core::testing
