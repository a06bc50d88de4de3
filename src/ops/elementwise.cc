#include "ops/elementwise.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <functional>
#include <numbers>

#include "graph/enum_fields.h"
#include "ops/scalars.h"
#include "tensor/elements.h"

namespace proa::core {
namespace {

/// Lets a NaN through, which std::clamp does not promise.
double Clamp(double x, double low, double high) {
  if (x < low) x = low;
  return x > high ? high : x;
}

double Sign(double x) {
  if (x == 0 || std::isnan(x)) return x;
  return std::copysign(1.0, x);
}

/// A run of an output's elements, and where those of each broadcast operand lie.
struct Row {
  template <class T>
  const T* Operand(size_t index) const {
    return call.inputs[index].as<T>() + starts[index];
  }
  template <class T>
  T* Output() const {
    return call.outputs[0].as<T>() + output_start;
  }

  const Call& call;
  int64_t count;
  int64_t output_start = 0;
  std::array<int64_t, 3> starts = {};
  std::array<int64_t, 3> steps = {};
};

/// Covers the output of a call with up to three operands. With `threaded`, `visit` must not throw.
void ForEachRow(const Call& call, bool threaded, FunctionRef<void(const Row&)> visit) {
  const View y = call.outputs[0];
  PerAxis shape = {};
  std::ranges::copy(y.shape, shape.begin());
  std::array<PerAxis, 3> strides = {};
  for (size_t i = 0; i < std::min(strides.size(), call.inputs.size()); ++i) {
    strides[i] = BroadcastStrides(call.inputs[i].shape, y.rank());
  }
  const size_t last = Coalesce(shape, y.rank(), strides) - 1;
  const ShapeSpan outer(shape.data(), last);
  const auto visit_rows = [&](Range rows, float*) {
    PerAxis index = Unravel(rows.begin, outer);
    for (int64_t number = rows.begin; number < rows.end; ++number, Advance(index, outer)) {
      Row row = {call, shape[last], number * shape[last]};
      for (size_t i = 0; i < strides.size(); ++i) {
        row.starts[i] = Offset(index, strides[i]);
        row.steps[i] = strides[i][last];
      }
      visit(row);
    }
  };
  if (!threaded) return visit_rows({0, Product(outer)}, nullptr);
  call.workers.ForRanges(Product(outer), 2 * y.size(), 0, visit_rows);
}

/// The shape of the result of two operands. ForEachRow would read a third.
Dims BroadcastPair(const Operands& in) {
  Require(in.all().size() == 2, "it takes 2 operands, got {}", in.all().size());
  return in.sizes().Broadcast(in[0].shape(), in[1].shape());
}

/// Fills a row with `f` of two operands of type `T`.
template <class T>
void Zip(const Row& row, const auto& f) {
  const T* a = row.Operand<T>(0);
  const T* b = row.Operand<T>(1);
  auto* y = row.Output<decltype(f(*a, *b))>();
  const auto [a_step, b_step, unused] = row.steps;
  for (int64_t i = 0, count = row.count; i < count; ++i) y[i] = f(a[i * a_step], b[i * b_step]);
}

void MultiplyRow(const Row& row) {
  // The compiler makes vectors of a block whose size it knows.
  constexpr int64_t kBlock = 8;
  if (row.steps[0] != 1 || row.steps[1] != 1 || row.count % kBlock != 0)
    return Zip<float>(row, std::multiplies<float>());
  const auto* a = row.Operand<float>(0);
  const auto* b = row.Operand<float>(1);
  auto* y = row.Output<float>();
  for (int64_t i = 0, count = row.count; i < count; i += kBlock) {
    std::array<float, kBlock> block;
    for (int64_t j = 0; j < kBlock; ++j) block[j] = a[i + j] * b[i + j];
    std::ranges::copy(block, y + i);
  }
}

template <size_t kBytes>
void SelectRow(const Row& row) {
  using Element = std::array<std::byte, kBytes>;
  const bool* condition = row.Operand<bool>(0);
  const auto* a = row.Operand<Element>(1);
  const auto* b = row.Operand<Element>(2);
  auto* y = row.Output<Element>();
  const auto [step, a_step, b_step] = row.steps;
  for (int64_t i = 0, count = row.count; i < count; ++i) {
    y[i] = *(condition[i * step] ? a + i * a_step : b + i * b_step);
  }
}

void RequireDefinedFor(Binary op, DType dtype) {
  RequireComputable(dtype);
  const bool defined = IsFloat(dtype) ? op.fn < Binary::Fn::kAnd : op.fn != Binary::Fn::kAtan2;
  if (!defined) Fail<UnsupportedError>("{} of {} is not supported", op.Details(), dtype);
}

/// The name of an enumerator, from a list that has one for each.
template <class E, class... Names>
std::string NameAmong(E enumerator, Names... names) {
  static_assert(sizeof...(names) == magic_enum::enum_count<E>());
  return std::array<const char*, sizeof...(names)>{names...}[static_cast<size_t>(enumerator)];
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
    case Fn::kCeil: return std::ceil(x);
    case Fn::kRound: return std::nearbyint(x);
    case Fn::kRoundAway: return std::round(x);
    case Fn::kTrunc: return std::trunc(x);
    case Fn::kSign: return Sign(x);
    case Fn::kElu: return x > 0 ? x : scale * std::expm1(x);
    case Fn::kSoftplus: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case Fn::kExpm1: return std::expm1(x);
    case Fn::kLog1p: return std::log1p(x);
    case Fn::kSin: return std::sin(x);
    case Fn::kCos: return std::cos(x);
    case Fn::kTan: return std::tan(x);
    case Fn::kAsin: return std::asin(x);
    case Fn::kAcos: return std::acos(x);
    case Fn::kAtan: return std::atan(x);
    case Fn::kSinh: return std::sinh(x);
    case Fn::kCosh: return std::cosh(x);
    case Fn::kAsinh: return std::asinh(x);
    case Fn::kAcosh: return std::acosh(x);
    case Fn::kAtanh: break;
  }
  return std::atanh(x);
}

TensorType Unary::Infer(const Operands& in) const {
  return in[0].dtype() == DType::kFloat64 ? in[0].type() : in.Float(0).type();
}

void Unary::Reference(const Call& call) const {
  const View x = call.inputs[0];
  VisitAmong<float, double>(x.dtype, [&]<class T>(T) {
    std::transform(x.as<T>(), x.as<T>() + x.size(), call.outputs[0].as<T>(),
                   [&](T element) { return static_cast<T>((*this)(element)); });
  });
}

std::string Unary::Details() const {
  if (fn == Fn::kClamp && scale == 1 && offset == 0 && low == 0 && std::isinf(high)) return "relu";
  return NameAmong(fn, "identity", "clamp", "hard-swish", "leaky-relu", "sigmoid", "swish", "tanh",
                   "gelu", "gelu-tanh", "erf", "exp", "log", "sqrt", "abs", "floor", "ceil",
                   "round", "round-away", "trunc", "sign", "elu", "softplus", "expm1", "log1p",
                   "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh",
                   "atanh");
}

void Binary::Visit(Fields& field) { field("fn", fn); }

bool Binary::IsCommutative() const {
  return fn == Fn::kAdd || fn == Fn::kMul || fn == Fn::kMin || fn == Fn::kMax;
}

TensorType Binary::Infer(const Operands& in) const {
  const DType dtype = in[0].dtype();
  RequireDefinedFor(*this, dtype);
  if (in[1].dtype() != dtype) Fail("cannot {} {} and {}", Details(), in[0].type(), in[1].type());
  return {dtype, BroadcastPair(in)};
}

void Binary::Reference(const Call& call) const {
  // Folding a scale into a layer is most of a large model's arithmetic at load.
  if (fn == Fn::kMul && call.outputs[0].dtype == DType::kFloat32)
    return ForEachRow(call, /*threaded=*/false, [](const Row& row) { MultiplyRow(row); });
  VisitComputable(call.outputs[0].dtype, [&]<class T>(T) {
    ForEachRow(call, /*threaded=*/false, [&](const Row& row) {
      Zip<T>(row, [known = fn](T a, T b) { return Combined(known, a, b); });
    });
  });
}

std::string Binary::Details() const {
  return NameAmong(fn, "add", "sub", "mul", "div", "pow", "min", "max", "prelu", "floor-div", "mod",
                   "remainder", "atan2", "and", "or", "xor", "shift-left", "shift-right");
}

void Compare::Visit(Fields& field) { field("fn", fn); }

TensorType Compare::Infer(const Operands& in) const {
  RequireComputable(in[0].dtype());
  Require(in[1].dtype() == in[0].dtype(), "cannot compare {} and {}", in[0].type(), in[1].type());
  return {DType::kBool, BroadcastPair(in)};
}

void Compare::Reference(const Call& call) const {
  // The answers for a pair that is unordered (with a NaN), ascending, equal and descending.
  const std::array answers = {
      fn == Fn::kNotEqual,
      fn == Fn::kNotEqual || fn == Fn::kLess || fn == Fn::kLessOrEqual,
      fn == Fn::kEqual || fn == Fn::kLessOrEqual || fn == Fn::kGreaterOrEqual,
      fn == Fn::kNotEqual || fn == Fn::kGreater || fn == Fn::kGreaterOrEqual,
  };
  VisitComputable(call.inputs[0].dtype, [&]<class T>(T) {
    ForEachRow(call, /*threaded=*/true, [&](const Row& row) {
      Zip<T>(row, [answers](T a, T b) { return answers[(a < b) + 2 * (a == b) + 3 * (a > b)]; });
    });
  });
}

std::string Compare::Details() const { return NameAmong(fn, "==", "!=", "<", "<=", ">", ">="); }

TensorType Where::Infer(const Operands& in) const {
  Require(in[0].dtype() == DType::kBool, "a condition must be boolean, but is {}", in[0].type());
  Require(in[1].dtype() == in[2].dtype(), "cannot choose between {} and {}", in[1].type(),
          in[2].type());
  const Dims choices = in.sizes().Broadcast(in[1].shape(), in[2].shape());
  return {in[1].dtype(), in.sizes().Broadcast(choices, in[0].shape())};
}

void Where::Reference(const Call& call) const {
  const size_t bytes = SizeOf(call.outputs[0].dtype);
  const auto select = bytes == 1   ? SelectRow<1>
                      : bytes == 2 ? SelectRow<2>
                      : bytes == 4 ? SelectRow<4>
                                   : SelectRow<8>;
  ForEachRow(call, /*threaded=*/true, [select](const Row& row) { select(row); });
}

void Cast::Visit(Fields& field) {
  field("to", to);
  field("optional", optional);
}

TensorType Cast::Infer(const Operands& in) const { return {to, in[0].shape()}; }

void Cast::Reference(const Call& call) const { ConvertElements(call.inputs[0], call.outputs[0]); }

void BitCast::Visit(Fields& field) { field("to", to); }

TensorType BitCast::Infer(const Operands& in) const {
  Require(SizeOf(to) == SizeOf(in[0].dtype()), "cannot read the bits of {} as {}", in[0].dtype(),
          to);
  Require<UnsupportedError>(to != DType::kBool, "reading bits as booleans is not supported");
  return {to, in[0].shape()};
}

void BitCast::Reference(const Call& call) const {
  std::memcpy(call.outputs[0].data, call.inputs[0].data, call.outputs[0].bytes());
}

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
  std::bitset<kMaxInputs + kMaxSteps> is_read;
  for (const Step& step : steps) {
    Require(std::max(step.a, step.b) < shapes.size(), "a step of a chain reads a later one");
    is_read.set(step.a);
    if (const auto* binary = std::get_if<Binary>(&step.op)) {
      RequireDefinedFor(*binary, DType::kFloat32);
      is_read.set(step.b);
    }
    shapes.push_back(std::holds_alternative<Unary>(step.op)
                         ? shapes[step.a]
                         : in.sizes().Broadcast(shapes[step.a], shapes[step.b]));
  }
  // Kernels broadcast every input to the result's shape, which only those that reach it must fit.
  Require(is_read.count() + 1 == shapes.size(),
          "a chain has an input or a step that nothing reads");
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
                                           : Combined(std::get<Binary>(step.op).fn,
                                                      operands[step.a], operands[step.b]);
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
