#include "ops/products.h"

#include <algorithm>
#include <cmath>

#include "ops/scalars.h"

namespace proa::core {

TensorType MatMul::Infer(const Operands& in) const {
  const Value a = in[0];
  const Value b = in[1];
  RequireComputable(a.dtype());
  Require(a.dtype() == b.dtype() && a.rank() >= 2 && b.rank() >= 2, "cannot multiply {} by {}",
          a.type(), b.type());
  in.sizes().RequireEqual(a.dim(-1), b.dim(-2), "the number of columns on the left of a product");
  Dims shape = in.sizes().Broadcast(std::span(a.shape()).first(a.rank() - 2),
                                    std::span(b.shape()).first(b.rank() - 2));
  shape.insert(shape.end(), {a.dim(-2), b.dim(-1)});
  return {a.dtype(), std::move(shape)};
}

void MatMul::Reference(const Call& call) const {
  const View a = call.inputs[0];
  const View b = call.inputs[1];
  const View y = call.outputs[0];
  const size_t rank = y.rank();
  // An output's row picks a row of `a`, and its column a column of `b`.
  PerAxis a_strides = BroadcastStrides(a.shape, rank);
  PerAxis b_strides = BroadcastStrides(b.shape, rank);
  a_strides[rank - 1] = 0;
  b_strides[rank - 2] = 0;
  const int64_t depth = a.columns();
  const int64_t width = b.columns();
  VisitComputable(y.dtype, [&]<class T>(T) {
    using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
    PerAxis index = {};
    for (T& result : std::span(y.as<T>(), y.size())) {
      const int64_t row = Offset(index, a_strides);
      const int64_t column = Offset(index, b_strides);
      Sum sum = 0;
      for (int64_t k = 0; k < depth; ++k) {
        sum +=
            static_cast<Sum>(a.as<T>()[row + k]) * static_cast<Sum>(b.as<T>()[column + k * width]);
      }
      result = static_cast<T>(sum);
      Advance(index, y.shape);
    }
  });
}

double MatMul::Flops(const Call& call) const {
  return 2.0 * static_cast<double>(call.outputs[0].size() * call.inputs[0].columns());
}

TensorType Determinant::Infer(const Operands& in) const {
  const Value x = in[0].dtype() == DType::kFloat64 ? in[0] : in.Float(0);
  in.sizes().RequireEqual(x.dim(-1), x.dim(-2), "the number of columns of a square matrix");
  return {x.dtype(), {x.shape().begin(), x.shape().end() - 2}};
}

void Determinant::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  const int64_t n = x.columns();
  auto* all = reinterpret_cast<double*>(call.workers.SharedScratch(2 * (x.size() + y.size())));
  ConvertElements(x, {all, DType::kFloat64, x.shape, true});
  double* results = all + x.size();
  for (int64_t item = 0; item < y.size(); ++item) {
    // Gaussian elimination, with the largest pivot of each column.
    const auto row = [&](int64_t index) { return all + (item * n + index) * n; };
    double& result = results[item] = 1;
    for (int64_t k = 0; k < n && result != 0; ++k) {
      for (int64_t i = k + 1; i < n; ++i) {
        if (std::abs(row(i)[k]) <= std::abs(row(k)[k])) continue;
        std::swap_ranges(row(i), row(i + 1), row(k));
        result = -result;
      }
      result *= row(k)[k];
      for (int64_t i = k + 1; i < n; ++i) {
        const double factor = row(i)[k] / row(k)[k];
        for (int64_t j = k; j < n; ++j) row(i)[j] -= factor * row(k)[j];
      }
    }
  }
  ConvertElements({results, DType::kFloat64, y.shape, true}, y);
}

void Attention::Visit(Fields& field) { field("scale", scale); }

TensorType Attention::Infer(const Operands& in) const {
  const Dims& query = in.Float(0, 4).shape();
  const Dims& value = in.Float(2, 4).shape();
  in.RequireFloat(1, {query[0], value[1], query[2], query[3]}, "the key");
  in.RequireFloat(2, {query[0], value[1], query[2], value[3]}, "the value");
  if (in.Optional(3)) {
    in.sizes().RequireBroadcastsTo(in.Float(3).shape(),
                                   Dims{query[0], query[2], query[1], value[1]});
  }
  return {DType::kFloat32, {query[0], query[1], query[2], value[3]}};
}

void Attention::Reference(const Call& call) const {
  const View query = call.inputs[0];
  const View key = call.inputs[1];
  const View value = call.inputs[2];
  const View mask = call.Optional(3);
  const View y = call.outputs[0];
  const PerAxis mask_strides = BroadcastStrides(mask.shape, 4);
  std::vector<double> weights(key.shape[1]);
  PerAxis index = {};
  do {
    const int64_t n = index[0];
    const int64_t s = index[1];
    const int64_t head = index[2];
    double largest = -INFINITY;
    for (int64_t t = 0; t < key.shape[1]; ++t) {
      double dot = 0;
      for (int64_t d = 0; d < key.shape[3]; ++d) {
        dot += double{query.at(n, s, head, d)} * key.at(n, t, head, d);
      }
      // Rounded as the spelled-out graph rounds it, where a huge mask swallows the score.
      weights[t] = static_cast<float>(scale * dot) +
                   (mask ? mask.as()[Offset({n, head, s, t}, mask_strides)] : 0);
      largest = std::max(largest, weights[t]);
    }
    double total = 0;
    for (double& weight : weights) total += weight = std::exp(weight - largest);
    for (int64_t e = 0; e < y.shape[3]; ++e) {
      double sum = 0;
      for (int64_t t = 0; t < key.shape[1]; ++t)
        sum += weights[t] / total * value.at(n, t, head, e);
      y.at(n, s, head, e) = static_cast<float>(sum);
    }
  } while (Advance(index, y.shape.first(3)));
}

double Attention::Flops(const Call& call) const {
  const int64_t per_key = call.inputs[0].size() + call.outputs[0].size();
  return 2.0 * static_cast<double>(per_key * call.inputs[1].shape[1]);
}

}  // namespace proa::core
