#include "ops/movement.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ops/lines.h"
#include "ops/scalars.h"
#include "tensor/copy.h"
#include "tensor/elements.h"

namespace proa::core {
namespace {

Dims RequireSizes(const Operands& in, Dims shape) {
  for (Dim& size : shape) size = in.sizes().RequireAtLeast(size, 0, "a size");
  return shape;
}

}  // namespace

void Reshape::Visit(Fields& field) { field("shape", shape); }

TensorType Reshape::Infer(const Operands& in) const {
  Dims result = RequireSizes(in, shape);
  // Sizes on both sides cancel, which leaves a condition on only those that change.
  Dims from = in[0].shape();
  Dims to;
  for (const Dim& size : result) {
    const auto same = size.constant() ? from.end() : std::ranges::find(from, size);
    if (same != from.end()) {
      from.erase(same);
    } else {
      to.push_back(size);
    }
  }
  for (Dims* side : {&from, &to}) {
    for (Dim& size : *side) size = in.sizes().Resolve(size);
  }
  const Dim before = Product(from);
  const Dim after = Product(to);
  if (before != after) {
    in.sizes().RequireEqual(before, after,
                            Format("to reshape {} to {}, the product of the sizes that change",
                                   Listed(in[0].shape()), Listed(shape)));
  }
  return {in[0].dtype(), std::move(result)};
}

void Reshape::Reference(const Call& call) const {
  std::memcpy(call.outputs[0].data, call.inputs[0].data, call.outputs[0].bytes());
}

Permutation Inverse(const Permutation& perm) {
  Permutation inverse(perm.size());
  for (int64_t axis = 0; axis < std::ssize(perm); ++axis) inverse[perm[axis]] = axis;
  return inverse;
}

void Transpose::Visit(Fields& field) { field("perm", perm); }

TensorType Transpose::Infer(const Operands& in) const {
  Permutation axes(in[0].rank());
  std::iota(axes.begin(), axes.end(), 0);
  Require(std::ranges::is_permutation(perm, axes), "{} does not permute the axes of {}",
          Listed(perm), in[0].type());
  return {in[0].dtype(), Permuted(in[0].shape(), perm)};
}

void Transpose::Reference(const Call& call) const {
  const PerAxis own = RowMajorStrides(call.inputs[0].shape);
  PerAxis strides = {};
  for (size_t axis = 0; axis < perm.size(); ++axis) strides[axis] = own[perm[axis]];
  CopyStrided(call.inputs[0].data, strides, call.outputs[0], &call.workers);
}

std::string Transpose::Details() const { return ToString(Listed(perm)); }

void Slice::Axis::Visit(Fields& field) {
  field("start", start);
  field("count", count);
  field("step", step);
}

void Slice::Visit(Fields& field) { field("axes", axes); }

TensorType Slice::Infer(const Operands& in) const {
  Require(std::ssize(axes) == in[0].rank(), "cannot slice {} axes of {}", axes.size(),
          in[0].type());
  Dims counts;
  for (const Axis& axis : axes) counts.push_back(axis.count);
  return {in[0].dtype(), RequireSizes(in, std::move(counts))};
}

Dims Slice::Parameters() const {
  Dims starts;
  for (const Axis& axis : axes) starts.push_back(axis.start);
  return starts;
}

std::pair<const std::byte*, PerAxis> Slice::Source(const Call& call) const {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  PerAxis strides = RowMajorStrides(x.shape);
  int64_t offset = 0;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t first = call.parameters[axis];
    const int64_t step = y.shape[axis] > 1 ? axes[axis].step : 0;
    const int64_t last = CheckedAdd(first, CheckedMul(y.shape[axis] - 1, step));
    Require<InputError>(std::min(first, last) >= 0 && std::max(first, last) < x.shape[axis],
                        "elements {} to {} are outside axis {} of {}", first, last, axis,
                        Listed(x.shape));
    offset += first * strides[axis];
    strides[axis] *= step;
  }
  return {x.as<std::byte>() + offset * SizeOf(x.dtype), strides};
}

void Slice::Reference(const Call& call) const {
  const auto [first, strides] = Source(call);
  CopyStrided(first, strides, call.outputs[0], &call.workers);
}

void Concat::Visit(Fields& field) { field("axis", axis); }

TensorType Concat::Infer(const Operands& in) const {
  TensorType type = in[0].type();
  RequireAxis(in[0], axis);
  for (size_t part = 1; part < in.all().size(); ++part) {
    const Value x = in[part];
    Require(x.dtype() == type.dtype && x.rank() == in[0].rank(), "cannot join {} with {}",
            in[0].type(), x.type());
    for (int64_t i = 0; i < x.rank(); ++i) {
      type.shape[i] = i == axis ? type.shape[i] + x.dim(i)
                                : in.sizes().RequireEqual(x.dim(i), type.shape[i],
                                                          "a size that the joined parts share");
    }
  }
  return type;
}

void Concat::Reference(const Call& call) const {
  const View y = call.outputs[0];
  const PerAxis strides = RowMajorStrides(y.shape);
  auto* to = y.as<std::byte>();
  for (const View& x : call.inputs) {
    CopyStrided(x.shape, SizeOf(x.dtype), x.data, RowMajorStrides(x.shape), to, strides,
                &call.workers);
    to += x.shape[axis] * strides[axis] * SizeOf(x.dtype);
  }
}

void Expand::Visit(Fields& field) { field("shape", shape); }

TensorType Expand::Infer(const Operands& in) const {
  return {in[0].dtype(), in.sizes().Broadcast(in[0].shape(), RequireSizes(in, shape))};
}

void Expand::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  CopyStrided(x.data, BroadcastStrides(x.shape, y.rank()), y, &call.workers);
}

void Gather::Visit(Fields& field) {
  field("axis", axis);
  field("wraps", wraps);
}

TensorType Gather::Infer(const Operands& in) const {
  const Value indices = in[1];
  RequireAxis(in[0], axis);
  Require(indices.dtype() == DType::kInt32 || indices.dtype() == DType::kInt64,
          "indices must be int32 or int64, but are {}", indices.dtype());
  Dims shape = in[0].shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  return {in[0].dtype(), std::move(shape)};
}

void Gather::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View indices = call.inputs[1];
  const int64_t size = x.shape[axis];
  const int64_t blocks = Product(x.shape.first(axis));
  const size_t bytes = Product(x.shape.subspan(axis + 1)) * SizeOf(x.dtype);
  auto* to = call.outputs[0].as<std::byte>();
  VisitAmong<int32_t, int64_t>(indices.dtype, [&]<class Index>(Index) {
    for (int64_t block = 0; block < blocks; ++block) {
      for (const int64_t index : std::span(indices.as<Index>(), indices.size())) {
        CopyBytes(to, x.as<std::byte>() + (block * size + PositionOf(index, size)) * bytes, bytes);
        to += bytes;
      }
    }
  });
}

}  // namespace proa::core
