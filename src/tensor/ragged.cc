#include "tensor/ragged.h"

#include <algorithm>
#include <numeric>

#include <utility>
#include "tensor/elements.h"

namespace proa::core {
namespace {

Tensor AsTensor(const Indices& list, size_t skipped) {
  return Borrowed({static_cast<const std::byte*>(list.data()) + skipped * SizeOf(list.dtype()),
                   list.dtype(),
                   {static_cast<int64_t>(list.size() - skipped)}});
}

void RequireIndicesBelow(const Indices& indices, int64_t limit) {
  for (size_t i = 0; i < indices.size(); ++i) {
    Require<InputError>(indices[i] >= 0 && indices[i] < limit,
                        "the sparse matrix's index {} is out of range for a size of {}", indices[i],
                        limit);
  }
}

/// Sorts the entries by their index, which makes that the line.
std::vector<Tensor> Crosswise(const SparseView& matrix, int64_t lines, const Tensor& values) {
  RequireIndicesBelow(matrix.indices, lines);
  std::vector<Tensor> result = {Tensor(DType::kInt64, {lines}),
                                Tensor(DType::kInt32, values.shape()),
                                Tensor(DType::kFloat32, values.shape())};
  const std::span next = result[0].values<int64_t>();
  std::ranges::fill(next, 0);
  for (size_t entry = 0; entry < matrix.nonzeros(); ++entry) ++next[matrix.indices[entry]];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
  const std::span from = values.values<float>();
  const std::span indices = result[1].values<int32_t>();
  const std::span to = result[2].values<float>();
  for (size_t line = 0; line < matrix.lines.sequences(); ++line) {
    for (int64_t entry = matrix.lines[line], end = matrix.lines[line + 1]; entry < end; ++entry) {
      const int64_t place = next[matrix.indices[entry]]++;
      indices[place] = static_cast<int32_t>(line);
      to[place] = from[entry];
    }
  }
  return result;
}

}  // namespace

Tensor Borrowed(const TensorView& view) {
  RequireOnHost(view.device());
  if (!view.strides().empty() ||
      reinterpret_cast<uintptr_t>(view.data()) % SizeOf(view.dtype()) != 0) {
    return Tensor(view.WithLod({}));
  }
  return {view.dtype(), view.shape(), {std::shared_ptr<void>(), const_cast<void*>(view.data())}};
}

Tensor EndsOf(const Offsets& offsets, int64_t total) {
  offsets.Check(total);
  return Converted(AsTensor(offsets, 1), DType::kInt64);
}

Tensor EndsOf(const TensorView& view, size_t level) {
  const std::vector<Offsets>& lod = view.lod();
  Require<InputError>(!view.shape().empty(), "a scalar cannot have a LoD");
  try {
    return EndsOf(lod[level], level + 1 < lod.size()
                                  ? static_cast<int64_t>(lod[level + 1].sequences())
                                  : view.shape()[0]);
  } catch (...) {
    RethrowWithContext(Format("level {} of the LoD", level));
  }
}

std::vector<Tensor> LinesOf(const SparseView& matrix, SparseFormat format) {
  const bool by_rows = matrix.format == SparseFormat::kCsr;
  const int64_t lines = by_rows ? matrix.rows : matrix.columns;
  const int64_t width = by_rows ? matrix.columns : matrix.rows;
  Require<InputError>(std::min(lines, width) >= 0 && std::max(lines, width) <= INT32_MAX,
                      "a sparse matrix cannot be {} by {}", matrix.rows, matrix.columns);
  Require<InputError>(std::cmp_equal(matrix.lines.size(), lines + 1),
                      "a sparse matrix of {} {} needs {} offsets, but has {}", lines,
                      by_rows ? "rows" : "columns", lines + 1, matrix.lines.size());
  const Tensor indices = AsTensor(matrix.indices, 0);
  const Tensor ends = EndsOf(matrix.lines, indices.size());
  Tensor values = matrix.values != nullptr ? Borrowed({matrix.values, indices.shape()})
                                           : Tensor(DType::kFloat32, indices.shape());
  if (matrix.values == nullptr) std::ranges::fill(values.values<float>(), 1.0F);
  if (format != matrix.format) return Crosswise(matrix, width, values);
  if (indices.dtype() != DType::kInt32) RequireIndicesBelow(matrix.indices, width);
  return {ends, Converted(indices, DType::kInt32), values};
}

Arguments WithOffsetsAttached(const Arguments& arguments) {
  Arguments attached;
  for (const Argument& argument : arguments) {
    if (!argument.is_offsets()) {
      attached.push_back(argument);
      continue;
    }
    Require<InputError>(!attached.empty() && attached.back().is_dense(),
                        "offsets must follow the dense view that they split");
    std::vector<Offsets> lod = attached.back().dense().lod();
    lod.push_back(argument.offsets());
    attached.back() = attached.back().dense().WithLod(std::move(lod));
  }
  return attached;
}

}  // namespace proa::core
