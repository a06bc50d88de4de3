#include "ops/recurrent.h"

#include <algorithm>
#include <cmath>
#include "graph/enum_fields.h"

namespace proa::core {

void Lstm::Visit(Fields& field) { field("direction", direction); }

std::vector<TensorType> Lstm::Infer(const Operands& in) const {
  const Dims& products = in.Float(kProducts, 3).shape();
  const Dim units = in.Float(kWeights, 3).dim(1);
  const Dims state = {directions(), products[1], units};
  in.RequireFloat(kProducts, {products[0], products[1], units * 4 * directions()}, "the products");
  in.RequireFloat(kWeights, {directions(), units, units * 4}, "the recurrent weights");
  in.RequireFloat(kHidden, state, "the hidden state");
  in.RequireFloat(kCell, state, "the cell state");
  if (const Value lengths = in.Optional(kLengths)) {
    Require(lengths.dtype() == DType::kInt64 && lengths.rank() == 1,
            "the lengths must be an int64 vector, but are {}", lengths.type());
    in.sizes().RequireEqual(lengths.dim(0), products[1], "the number of lengths");
  }
  return {{DType::kFloat32, {products[0], products[1], units * directions()}},
          {DType::kFloat32, state},
          {DType::kFloat32, state}};
}

void Lstm::Reference(const Call& call) const {
  const View products = call.inputs[kProducts];
  const View weights = call.inputs[kWeights];
  const View lengths = call.Optional(kLengths);
  const int64_t steps = products.shape[0];
  const int64_t units = weights.shape[1];
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  std::vector<double> gates(4 * units);
  for (int64_t d = 0; d < directions(); ++d) {
    for (int64_t n = 0; n < products.shape[1]; ++n) {
      float* hidden = &call.outputs[1].at(d, n, 0);
      float* cell = &call.outputs[2].at(d, n, 0);
      std::copy_n(&call.inputs[kHidden].at(d, n, 0), units, hidden);
      std::copy_n(&call.inputs[kCell].at(d, n, 0), units, cell);
      for (int64_t step = 0; step < steps; ++step) {
        const int64_t t = TimeAt(d, step, steps);
        float* out = &call.outputs[0].at(t, n, d * units);
        if (lengths && t >= lengths.at<int64_t>(n)) {
          std::fill_n(out, units, 0.0F);
          continue;
        }
        for (int64_t g = 0; g < 4 * units; ++g) {
          gates[g] = products.at(t, n, d * 4 * units + g);
          for (int64_t k = 0; k < units; ++k) gates[g] += double{hidden[k]} * weights.at(d, k, g);
        }
        for (int64_t k = 0; k < units; ++k) {
          cell[k] = static_cast<float>(sigmoid(gates[units + k]) * cell[k] +
                                       sigmoid(gates[k]) * std::tanh(gates[2 * units + k]));
          hidden[k] = static_cast<float>(sigmoid(gates[3 * units + k]) * std::tanh(cell[k]));
          out[k] = hidden[k];
        }
      }
    }
  }
}

double Lstm::Flops(const Call& call) const {
  return 2.0 * static_cast<double>(call.inputs[kProducts].rows() * call.inputs[kWeights].size());
}

}  // namespace proa::core
