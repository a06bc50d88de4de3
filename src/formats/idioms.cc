#include "formats/idioms.h"

#include <limits>

#include "tensor/elements.h"

namespace proa::core::idioms {
namespace {

const Tensor& RequireConstant(Value operand, std::string_view role) {
  Require<UnsupportedError>(operand.constant() != nullptr,
                            "{} computed at run time is not supported", role);
  return *operand.constant();
}

/// The number is not rounded to 16 bits, even if `x` is.
Value WithNumber(GraphBuilder& b, Binary::Fn fn, Value x, double number) {
  const Value wide = b.Widened(x);
  return b.Narrowed(b.Apply(Binary{fn}, {wide, b.Scalar(number, wide.dtype())}), x.dtype());
}

}  // namespace

std::vector<int64_t> ConstantInts(Value operand, std::string_view role) {
  Require(IsInteger(operand.dtype()), "{} must hold integers, got {}", role, operand.dtype());
  return ElementsAs<int64_t>(RequireConstant(operand, role));
}

std::vector<float> ConstantFloats(Value operand, std::string_view role) {
  return ElementsAs<float>(RequireConstant(operand, role));
}

Dims ToDims(const std::vector<int64_t>& sizes) { return {sizes.begin(), sizes.end()}; }

std::vector<int64_t> AxisRange(int64_t first, int64_t end) {
  std::vector<int64_t> axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

void RequireOnePerAxis(const std::vector<int64_t>& axes, const Dims& starts, const Dims& ends,
                       const std::vector<int64_t>& steps) {
  Require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
          "starts {}, ends {}, axes {} and steps {} differ in length", Listed(starts), Listed(ends),
          Listed(axes), Listed(steps));
}

std::array<int64_t, 2> FilterSize(Value weights) {
  Require(weights.rank() == 4, "the weights must have 4 axes, got {}", weights.type());
  const std::optional<int64_t> rows = weights.dim(2).constant();
  const std::optional<int64_t> columns = weights.dim(3).constant();
  Require<UnsupportedError>(rows && columns, "weights {} of a varying size are not supported",
                            weights.type());
  return {*rows, *columns};
}

std::vector<int64_t> UnitAxes(Value x) {
  std::vector<int64_t> axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim& size = x.dim(axis);
    Require<UnsupportedError>(size.constant() || size.lower() > 1,
                              "squeezing {} without a list of axes is not supported, since the "
                              "result's rank would vary",
                              x.type());
    if (size == 1) axes.push_back(axis);
  }
  return axes;
}

Value Times(GraphBuilder& b, Value x, double factor) {
  return factor == 1 ? x : WithNumber(b, Binary::Fn::kMul, x, factor);
}

Value Plus(GraphBuilder& b, Value x, double term) {
  return term == 0 ? x : WithNumber(b, Binary::Fn::kAdd, x, term);
}

Value Abs(GraphBuilder& b, Value x) { return compose::Mapped(b, Unary::Fn::kAbs, x); }

Value Reciprocal(GraphBuilder& b, Value x) { return compose::Div(b, b.Scalar(1, x.dtype()), x); }

Value Accumulated(GraphBuilder& b, Binary::Fn fn, const Values& terms) {
  Require(!terms.empty(), "there are no inputs");
  Value result = terms[0];
  for (const Value term : std::span(terms).subspan(1)) result = b.Apply(Binary{fn}, {result, term});
  return result;
}

Value Clipped(GraphBuilder& b, Value x, Value low, Value high) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::optional<double> lowest = low ? low.scalar() : -kInfinity;
  const std::optional<double> highest = high ? high.scalar() : kInfinity;
  if ((x.dtype() == DType::kFloat32 || IsHalf(x.dtype())) && lowest && highest &&
      *lowest <= *highest) {
    return b.Apply(Unary::Clip(static_cast<float>(*lowest), static_cast<float>(*highest)), {x});
  }
  const auto bounded = [&](Binary::Fn fn, Value bound) {
    return b.Apply(Binary{fn}, {x, compose::CastTo(b, compose::Reshaped(b, bound, {}), x.dtype())});
  };
  if (low) x = bounded(Binary::Fn::kMax, low);
  if (high) x = bounded(Binary::Fn::kMin, high);
  return x;
}

Value AsMatrix(GraphBuilder& b, Value x, int64_t axis) {
  if (axis != x.rank()) axis = NormalizeAxis(axis, x.rank());
  const std::span<const Dim> shape = x.shape();
  return compose::Reshaped(b, x, {Product(shape.first(axis)), Product(shape.subspan(axis))});
}

Value MatrixTransposed(GraphBuilder& b, Value x) {
  return x.rank() < 2 ? x : compose::MoveAxis(b, x, -1, -2);
}

}  // namespace proa::core::idioms
