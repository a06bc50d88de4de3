#include "ops/reductions.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "graph/enum_fields.h"
#include "ops/lines.h"
#include "ops/scalars.h"

namespace proa::core {
namespace {

/// A reduction in progress. The maximum and the minimum pass over NaNs.
template <class T>
class Total {
 public:
  explicit Total(Reduce::Fn fn) : fn_(fn), value_(fn == Reduce::Fn::kProduct ? 1 : 0) {
    using Limits = std::numeric_limits<T>;
    if (fn == Reduce::Fn::kMin) value_ = Limits::has_infinity ? Limits::infinity() : Limits::max();
    if (fn == Reduce::Fn::kMax) {
      value_ = Limits::has_infinity ? -Widest<T>{Limits::infinity()} : Widest<T>{Limits::lowest()};
    }
  }

  void Add(Widest<T> element) {
    switch (fn_) {
      case Reduce::Fn::kMax: value_ = std::max(value_, element); break;
      case Reduce::Fn::kMin: value_ = std::min(value_, element); break;
      case Reduce::Fn::kProduct: value_ = Combined(Binary::Fn::kMul, value_, element); break;
      default: value_ = Combined(Binary::Fn::kAdd, value_, element);
    }
  }

  T Result(int64_t count) const {
    // The mean of no floats is NaN, and that of no integers is 0.
    const bool divides = fn_ == Reduce::Fn::kMean && (count > 0 || std::is_floating_point_v<T>);
    return static_cast<T>(divides ? value_ / static_cast<Widest<T>>(count) : value_);
  }

 private:
  Reduce::Fn fn_;
  Widest<T> value_;
};

}  // namespace

void Reduce::Visit(Fields& field) {
  field("fn", fn);
  field("axes", axes);
}

TensorType Reduce::Infer(const Operands& in) const {
  TensorType type = in[0].type();
  RequireComputable(type.dtype);
  Require(!axes.empty(), "a reduction needs an axis");
  Require(std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end(),
          "the axes {} must ascend", Listed(axes));
  for (const int64_t axis : axes) {
    RequireAxis(in[0], axis);
    type.shape[axis] = 1;
  }
  return type;
}

void Reduce::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  const PerAxis strides = RowMajorStrides(x.shape);
  PerAxis reduced = {};
  reduced.fill(1);
  for (const int64_t axis : axes) reduced[axis] = x.shape[axis];
  const int64_t count = Product(reduced);
  // The last of the axes has a loop of its own, and each run along it is one step of `inner`.
  const int64_t length = std::exchange(reduced[axes.back()], 1);
  const int64_t runs = count > 0 ? count / length : 0;
  const int64_t step = strides[axes.back()];

  VisitComputable(x.dtype, [&]<class T>(T) {
    PerAxis outer = {};
    for (T& result : std::span(y.as<T>(), y.size())) {
      Total<T> total(fn);
      PerAxis inner = {};
      for (int64_t run = 0; run < runs; ++run, Advance(inner, {reduced.data(), x.rank()})) {
        const T* first = x.as<T>() + Offset(outer, strides) + Offset(inner, strides);
        for (int64_t i = 0; i < length; ++i) total.Add(first[i * step]);
      }
      result = total.Result(count);
      Advance(outer, y.shape);
    }
  });
}

std::string Reduce::Details() const {
  constexpr auto kNames = std::to_array<std::string_view>({"sum", "mean", "max", "min", "product"});
  return Format("{} {}", kNames.at(static_cast<size_t>(fn)), Listed(axes));
}

void Cumulate::Visit(Fields& field) {
  field("fn", fn);
  field("axis", axis);
  field("exclusive", exclusive);
  field("reverse", reverse);
}

TensorType Cumulate::Infer(const Operands& in) const {
  RequireComputable(in[0].dtype());
  RequireAxis(in[0], axis);
  return in[0].type();
}

void Cumulate::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const Lines lines(x.shape, axis);
  VisitComputable(x.dtype, [&]<class T>(T) {
    for (int64_t line = 0; line < lines.count; ++line) {
      const int64_t start = lines.Start(line);
      Total<T> total(fn);
      for (int64_t i = 0; i < lines.length; ++i) {
        const int64_t offset = start + (reverse ? lines.length - 1 - i : i) * lines.step;
        const Total<T> before = total;
        total.Add(x.as<T>()[offset]);
        call.outputs[0].as<T>()[offset] = exclusive ? before.Result(i) : total.Result(i + 1);
      }
    }
  });
}

TensorType Softmax::Infer(const Operands& in) const {
  Require(in[0].rank() >= 1, "softmax needs an axis, but got {}", in[0].type());
  return in.Float(0).type();
}

void Softmax::Reference(const Call& call) const {
  const View x = call.inputs[0];
  for (int64_t start = 0; start < x.size(); start += x.columns()) {
    const std::span row(x.as() + start, x.columns());
    const double largest = std::ranges::max(row);
    double total = 0;
    for (const double element : row) total += std::exp(element - largest);
    std::ranges::transform(row, call.outputs[0].as() + start, [&](double element) {
      return static_cast<float>(std::exp(element - largest) / total);
    });
  }
}

void LayerNorm::Visit(Fields& field) { field("epsilon", epsilon); }

TensorType LayerNorm::Infer(const Operands& in) const {
  const Value x = in.Float(0);
  in.RequireFloat(1, {x.dim(-1)}, "the scale");
  in.RequireFloat(2, {x.dim(-1)}, "the bias");
  return x.type();
}

void LayerNorm::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const auto count = static_cast<double>(x.columns());
  for (int64_t start = 0; start < x.size(); start += x.columns()) {
    const std::span row(x.as() + start, x.columns());
    double mean = 0;
    for (const double element : row) mean += element / count;
    double variance = 0;
    for (const double element : row) variance += (element - mean) * (element - mean) / count;
    for (int64_t i = 0; i < x.columns(); ++i) {
      const double normalized = (row[i] - mean) / std::sqrt(variance + epsilon);
      call.outputs[0].as()[start + i] =
          static_cast<float>(normalized * call.inputs[1].at(i) + call.inputs[2].at(i));
    }
  }
}

}  // namespace proa::core
