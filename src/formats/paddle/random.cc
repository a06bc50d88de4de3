#include "formats/paddle/converters.h"
#include "formats/paddle/operands.h"

// Operators that draw random numbers. They follow Paddle's distributions, but not its sequence, and
// draw the same numbers in every run.

namespace proa::core::paddle {
namespace {

using Distribution = Random::Distribution;

Value Drawn(Site& op, GraphBuilder& b, Distribution distribution, Dims shape) {
  int64_t seed = op.Int("seed", 0);
  // Operators without a seed must differ from each other.
  if (seed == 0) seed = std::ssize(b.graph().nodes());
  return b.Apply(Random{distribution, std::move(shape), seed}, {});
}

Value DrawnInShape(Site& op, GraphBuilder& b, Distribution distribution) {
  return Drawn(op, b, distribution, op.Sizes("shape", {"ShapeTensor", "ShapeTensorList"}));
}

void SetReals(Site& op, GraphBuilder& b, Value values) {
  op.SetOutput(compose::CastTo(b, values, op.Type("dtype").value_or(DType::kFloat32)));
}

void ConvertGaussian(Site& op, GraphBuilder& b) {
  const Value noise = DrawnInShape(op, b, Distribution::kNormal);
  const Value spread = idioms::Times(b, noise, op.Double("std", 1));
  SetReals(op, b, idioms::Plus(b, spread, op.Double("mean", 0)));
}

void ConvertUniform(Site& op, GraphBuilder& b) {
  op.Expect("diag_num", 0);
  op.Ignore({"diag_step", "diag_val"});
  const auto bound = [&](std::string_view name, double fallback) {
    const Value given = op.Number(name, DType::kFloat32);
    return given ? given : b.Scalar(fallback);
  };
  const Value low = bound("min", -1);
  const Value width = compose::Sub(b, bound("max", 1), low);
  const Value noise = DrawnInShape(op, b, Distribution::kUniform);
  SetReals(op, b, compose::Add(b, compose::Mul(b, noise, width), low));
}

void ConvertRandomIntegers(Site& op, GraphBuilder& b) {
  const double low = op.Double("low");
  const Value noise =
      compose::CastTo(b, DrawnInShape(op, b, Distribution::kUniform), DType::kFloat64);
  const Value real = idioms::Plus(b, idioms::Times(b, noise, op.Double("high") - low), low);
  op.SetOutput(compose::CastTo(b, compose::Mapped(b, Unary::Fn::kFloor, real), IndexType(op)));
}

void ConvertBernoulli(Site& op, GraphBuilder& b) {
  const Value chance = op.Input("X");
  const Value noise = Drawn(op, b, Distribution::kUniform, chance.shape());
  const Value hit =
      compose::Compared(b, Compare::Fn::kLess, noise, compose::CastTo(b, chance, noise.dtype()));
  op.SetOutput(compose::CastTo(b, hit, chance.dtype()));
}

/// A race: each class arrives after an exponential wait at the rate of its weight.
void ConvertMultinomial(Site& op, GraphBuilder& b) {
  Value weights = compose::CastTo(b, op.Input("X"), DType::kFloat32);
  const int64_t samples = op.FixedInt("num_samples", 1);
  const bool replaces = op.Flag("replacement");
  if (replaces) weights = compose::Unsqueeze(b, weights, {-2});
  Dims shape = weights.shape();
  if (replaces) shape[shape.size() - 2] = samples;
  const Value noise = Drawn(op, b, Distribution::kUniform, std::move(shape));
  const Value waits = idioms::Times(b, compose::Mapped(b, Unary::Fn::kLog, noise), -1);
  const Value speeds = compose::Div(b, weights, waits);
  op.SetOutput(replaces ? compose::ArgMax(b, speeds, -1, false)
                        : compose::Top(b, speeds, samples, -1).indices);
}

}  // namespace

Family RandomConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"bernoulli", ConvertBernoulli},     {"gaussian_random", ConvertGaussian},
      {"multinomial", ConvertMultinomial}, {"randint", ConvertRandomIntegers},
      {"uniform_random", ConvertUniform},
  };
  return kTable;
}

Signatures RandomSignatures() {
  static constexpr PirSignature kTable[] = {
      {"bernoulli"},
      {"gaussian", "gaussian_random", "shape"},
      {"multinomial", "multinomial", "X num_samples"},
      {"randint", "randint", "shape"},
      {"uniform", "uniform_random", "shape min max"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
