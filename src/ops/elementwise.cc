#include "ops/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "graph/enum_fields.h"
#include "tensor/elements.h"

namespace proa::core {
namespace {

/// Lets a NaN through, which std::clamp does not promise.
double Clamp(double x, double low, double high) {
  if (x < low) x = low;
  return x > high ? high : x;
}

template <class T>
[[gnu::always_inline]] inline T Apply(Binary::Fn fn, T a, T b) {
  // Integers wrap around, where signed arithmetic would be undefined.
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  switch (fn) {
    case Binary::Fn::kAdd: return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
    case Binary::Fn::kSub: return static_cast<T>(static_cast<Wide>(a) - static_cast<Wide>(b));
    case Binary::Fn::kMul: return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
    case Binary::Fn::kDiv:
      if constexpr (std::is_integral_v<T>) {
        Require<InputError>(b != 0, "integer division by zero");
        if (b == -1) return static_cast<T>(0 - static_cast<Wide>(a));
      }
      return a / b;
    case Binary::Fn::kPow: return static_cast<T>(std::pow(a, b));
    case Binary::Fn::kMin: return a < b || std::isnan(a) ? a : b;
    case Binary::Fn::kMax: return a > b || std::isnan(a) ? a : b;
    case Binary::Fn::kPRelu: break;
  }
  return a > 0 ? a : static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
}

std::string_view NameOf(Binary::Fn fn) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"add", "sub", "mul", "div", "pow", "min", "max", "prelu"});
  return kNames.at(static_cast<size_t>(fn));
}

}  // namespace

void Unary::Visit(Fields& field) {
  field("fn", fn);
  field("scale", scale);
  field("offset", offset);
  field("low", low);
  field("high", high);
  field("shift", shift);
}

double Unary::operator()(double x) const {
  switch (fn) {
    case Fn::kIdentity: return x;
    case Fn::kClamp: return Clamp(scale * x + offset, low, high);
    case Fn::kGate: return x * Clamp(scale * x + offset, low, high) + shift;
    case Fn::kLeakyRelu: return x > 0 ? x : scale * x;
    case Fn::kSigmoid: return 1 / (1 + std::exp(-x));
    case Fn::kSwish: return x / (1 + std::exp(-scale * x));
    case Fn::kTanh: return std::tanh(x);
    case Fn::kGelu: return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Fn::kGeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Fn::kErf: return std::erf(x);
    case Fn::kExp: return std::exp(x);
    case Fn::kLog: return std::log(x);
    case Fn::kSqrt: return std::sqrt(x);
    case Fn::kAbs: return std::abs(x);
    case Fn::kFloor: return std::floor(x);
    case Fn::kCeil: break;
  }
  return std::ceil(x);
}

TensorType Unary::Infer(const Operands& in) const { return in.Float(0).type(); }

void Unary::Reference(const Call& call) const {
  const View x = call.inputs[0];
  std::transform(x.as(), x.as() + x.size(), call.outputs[0].as(),
                 [&](float element) { return static_cast<float>((*this)(element)); });
}

std::string Unary::Details() const {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"identity", "clamp", "hard-swish", "leaky-relu", "sigmoid", "swish", "tanh", "gelu",
       "gelu-tanh", "erf", "exp", "log", "sqrt", "abs", "floor", "ceil"});
  const bool is_relu =
      fn == Fn::kClamp && scale == 1 && offset == 0 && low == 0 && std::isinf(high);
  return std::string(is_relu ? "relu" : kNames.at(static_cast<size_t>(fn)));
}

void Binary::Visit(Fields& field) { field("fn", fn); }

bool Binary::IsCommutative() const {
  return fn == Fn::kAdd || fn == Fn::kMul || fn == Fn::kMin || fn == Fn::kMax;
}

TensorType Binary::Infer(const Operands& in) const {
  const DType dtype = in[0].dtype();
  Require(in[1].dtype() == dtype, "cannot {} {} and {}", NameOf(fn), in[0].type(), in[1].type());
  VisitNumber(dtype, [](auto) {});
  Require<UnsupportedError>(fn != Fn::kPow || IsFloat(dtype), "pow of {} is not supported", dtype);
  return {dtype, in.sizes().Broadcast(in[0].shape(), in[1].shape())};
}

void Binary::Reference(const Call& call) const {
  const View a = call.inputs[0];
  const View b = call.inputs[1];
  const View y = call.outputs[0];
  // Weights are scaled through here at load, so rows have a loop of their own, and so do products.
  PerAxis shape = {};
  std::ranges::copy(y.shape, shape.begin());
  std::array strides = {BroadcastStrides(a.shape, y.rank()), BroadcastStrides(b.shape, y.rank())};
  const size_t last = Coalesce(shape, y.rank(), strides) - 1;
  VisitNumber(y.dtype, [&]<class T>(T) {
    T* out = y.as<T>();
    PerAxis index = {};
    do {
      const T* a_row = a.as<T>() + Offset(index, strides[0]);
      const T* b_row = b.as<T>() + Offset(index, strides[1]);
      const auto apply_to_row = [&](Binary::Fn known) __attribute__((always_inline)) {
        const int64_t a_step = strides[0][last];
        const int64_t b_step = strides[1][last];
        for (int64_t i = 0, count = shape[last]; i < count; ++i)
          *out++ = Apply(known, a_row[i * a_step], b_row[i * b_step]);
      };
      fn == Fn::kMul ? apply_to_row(Fn::kMul) : apply_to_row(fn);
    } while (Advance(index, {shape.data(), last}));
  });
}

std::string Binary::Details() const { return std::string(NameOf(fn)); }

void Cast::Visit(Fields& field) { field("to", to); }

TensorType Cast::Infer(const Operands& in) const { return {to, in[0].shape()}; }

void Cast::Reference(const Call& call) const { ConvertElements(call.inputs[0], call.outputs[0]); }

void Chain::Step::Visit(Fields& field) {
  bool is_binary = std::holds_alternative<Binary>(op);
  field("binary", is_binary);
  if (is_binary && !std::holds_alternative<Binary>(op)) op = Binary();
  std::visit([&](auto& own) { own.Visit(field); }, op);
  field("a", a);
  field("b", b);
}

void Chain::Visit(Fields& field) { field("steps", steps); }

TensorType Chain::Infer(const Operands& in) const {
  const size_t inputs = in.all().size();
  Require(inputs <= kMaxInputs && !steps.empty() && steps.size() <= kMaxSteps,
          "a chain cannot have {} inputs and {} steps", inputs, steps.size());
  std::vector<Dims> shapes;
  for (size_t i = 0; i < inputs; ++i) shapes.push_back(in.Float(i).shape());
  for (const Step& step : steps) {
    Require(std::max(step.a, step.b) < shapes.size(), "a step of a chain reads a later one");
    shapes.push_back(std::holds_alternative<Unary>(step.op)
                         ? shapes[step.a]
                         : in.sizes().Broadcast(shapes[step.a], shapes[step.b]));
  }
  return {DType::kFloat32, shapes.back()};
}

void Chain::Reference(const Call& call) const {
  const View y = call.outputs[0];
  float* out = y.as();
  PerAxis index = {};
  do {
    std::array<float, kMaxInputs + kMaxSteps> operands = {};
    size_t count = 0;
    for (const View& x : call.inputs) {
      operands[count++] = x.as()[Offset(index, BroadcastStrides(x.shape, y.rank()))];
    }
    for (const Step& step : steps) {
      const Unary* unary = std::get_if<Unary>(&step.op);
      operands[count++] = unary != nullptr ? static_cast<float>((*unary)(operands[step.a]))
                                           : Apply(std::get<Binary>(step.op).fn, operands[step.a],
                                                   operands[step.b]);
    }
    *out++ = operands[count - 1];
  } while (Advance(index, y.shape));
}

std::string Chain::Details() const {
  std::vector<std::string> names;
  names.reserve(steps.size());
  for (const Step& step : steps) {
    names.push_back(std::visit([](const auto& op) { return op.Details(); }, step.op));
  }
  return Join(names, " ");
}

}  // namespace proa::core
