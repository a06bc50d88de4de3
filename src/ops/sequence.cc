#include "ops/sequence.h"

#include <algorithm>
#include <cmath>

#include "graph/enum_fields.h"
#include "ops/catalog.h"
#include "ops/matching.h"
#include "ops/recurrent.h"
#include "ops/sparse.h"
#include "ops/viterbi.h"

namespace proa::core {

Sequences::Sequences(const View& ends, int64_t rows) : ends_(ends.as<int64_t>(), ends.size()) {
  int64_t start = 0;
  for (const int64_t end : ends_) {
    Require<InputError>(end >= start, "a sequence ends at row {}, before its start at row {}", end,
                        start);
    start = end;
  }
  Require<InputError>(start == rows, "the sequences hold {} rows, but the tensor has {}", start,
                      rows);
}

Dim SequenceCount(const Operands& in, size_t operand) {
  const Value ends = in[operand];
  Require(ends.dtype() == DType::kInt64 && ends.rank() == 1,
          "the sequences must be given by an int64 vector, not by {}", ends.type());
  return ends.dim(0);
}

void SequenceIds::Visit(Fields& field) { field("rows", rows); }

TensorType SequenceIds::Infer(const Operands& in) const {
  SequenceCount(in, 0);
  return {DType::kInt64, {in.sizes().RequireAtLeast(rows, 0, "the number of rows")}};
}

void SequenceIds::Reference(const Call& call) const {
  const Sequences sequences(call.inputs[0], call.outputs[0].size());
  for (int64_t i = 0; i < sequences.size(); ++i) {
    std::fill_n(call.outputs[0].as<int64_t>() + sequences[i].begin, sequences[i].size(), i);
  }
}

void SequencePool::Visit(Fields& field) {
  field("fn", fn);
  field("empty", empty);
}

Range SequencePool::Counted(Range rows) const {
  if (fn == Fn::kFirst) rows.end = std::min(rows.end, rows.begin + 1);
  if (fn == Fn::kLast) rows.begin = std::max(rows.begin, rows.end - 1);
  return rows;
}

float SequencePool::Factor(int64_t length) const {
  const auto count = static_cast<float>(length);
  return 1 / (fn == Fn::kMean ? count : fn == Fn::kSqrt ? std::sqrt(count) : 1);
}

TensorType SequencePool::Infer(const Operands& in) const {
  Dims shape = in.Float(0).shape();
  Require(!shape.empty(), "a scalar has no sequences");
  shape[0] = SequenceCount(in, 1);
  return {DType::kFloat32, std::move(shape)};
}

void SequencePool::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const Sequences sequences(call.inputs[1], x.shape[0]);
  const int64_t width = Product(x.shape.subspan(1));
  float* out = call.outputs[0].as();
  for (int64_t i = 0; i < sequences.size(); ++i) {
    const Range rows = Counted(sequences[i]);
    for (int64_t column = 0; column < width; ++column) {
      double result = fn == Fn::kMax ? -INFINITY : 0;
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const double value = x.as()[row * width + column];
        result = fn != Fn::kMax      ? result + value
                 : std::isnan(value) ? value
                                     : std::max(result, value);
      }
      *out++ = rows.size() > 0 ? static_cast<float>(result) * Factor(rows.size()) : empty;
    }
  }
}

std::vector<Op> SequenceOperators() {
  return {RaggedConv(),  RaggedMatch(),  RaggedTopMeans(), Recurrent(),
          SequenceIds(), SequencePool(), SparseMatMul(),   Viterbi()};
}

}  // namespace proa::core
