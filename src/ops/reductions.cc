#include "ops/reductions.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include "graph/enum_fields.h"

namespace proa::core {

void Reduce::Visit(Fields& field) {
  field("fn", fn);
  field("axes", axes);
}

TensorType Reduce::Infer(const Operands& in) const {
  TensorType type = in.Float(0).type();
  Require(!axes.empty(), "a reduction needs an axis");
  Require(std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end(),
          "the axes {} must ascend", Listed(axes));
  for (const int64_t axis : axes) {
    Require(axis >= 0 && axis < in[0].rank(), "{} has no axis {}", in[0].type(), axis);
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

  PerAxis outer = {};
  for (int64_t i = 0; i < y.size(); ++i, Advance(outer, y.shape)) {
    double result = fn == Fn::kMax ? -INFINITY : 0;
    PerAxis inner = {};
    for (int64_t j = 0; j < count; ++j, Advance(inner, {reduced.data(), x.rank()})) {
      const double element = x.as()[Offset(outer, strides) + Offset(inner, strides)];
      result = fn == Fn::kMax ? std::max(result, element) : result + element;
    }
    y.as()[i] = static_cast<float>(fn == Fn::kMean ? result / static_cast<double>(count) : result);
  }
}

std::string Reduce::Details() const {
  return Format("{} {}", fn == Fn::kSum ? "sum" : fn == Fn::kMean ? "mean" : "max", Listed(axes));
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
