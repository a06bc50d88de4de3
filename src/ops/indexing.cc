#include "ops/indexing.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "graph/enum_fields.h"
#include "ops/lines.h"
#include "ops/scalars.h"

namespace proa::core {
namespace {

void RequireIndices(Value indices) {
  Require(indices.dtype() == DType::kInt32 || indices.dtype() == DType::kInt64,
          "indices must be int32 or int64, but are {}", indices.dtype());
}

/// The position that an element of `indices` names on an axis of `size`.
int64_t PositionAt(const View& indices, int64_t element, int64_t size) {
  const int64_t index = indices.dtype == DType::kInt64 ? indices.as<int64_t>()[element]
                                                       : indices.as<int32_t>()[element];
  Require<InputError>(-size <= index && index < size,
                      "index {} is out of range for an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

/// The shape of the slices of operand 0 that operand 1 picks.
Dims ShapeOfSlices(const Operands& in, int64_t batch_axes) {
  const Value x = in[0];
  const Value indices = in[1];
  RequireIndices(indices);
  Require(batch_axes >= 0 && batch_axes < indices.rank(), "indices {} cannot have {} batch axes",
          indices.type(), batch_axes);
  const std::optional<int64_t> depth = in.sizes().Resolve(indices.dim(-1)).constant();
  Require<UnsupportedError>(depth.has_value(), "the last axis of indices {} must have a fixed size",
                            indices.type());
  Require(*depth <= x.rank() - batch_axes, "indices {} name more axes than {} has", indices.type(),
          x.type());
  Dims shape(indices.shape().begin(), indices.shape().end() - 1);
  for (int64_t axis = 0; axis < batch_axes; ++axis) {
    shape[axis] = in.sizes().RequireEqual(shape[axis], x.dim(axis), "a batch size of the indices");
  }
  shape.insert(shape.end(), x.shape().begin() + batch_axes + *depth, x.shape().end());
  return shape;
}

/// The shape of the elements of operand 0 that operand 1 picks.
Dims ShapeOfElements(const Operands& in, int64_t axis) {
  const Value x = in[0];
  const Value indices = in[1];
  RequireAxis(x, axis);
  RequireIndices(indices);
  Require(indices.rank() == x.rank(), "indices {} must have the rank of {}", indices.type(),
          x.type());
  for (int64_t i = 0; i < x.rank(); ++i) {
    if (i != axis)
      in.sizes().RequireAtLeast(x.dim(i), indices.dim(i), "a size of the indexed data");
  }
  return indices.shape();
}

/// Calls `visit(picked, offset, count)` for each slice: `count` elements, which start at `picked`
/// among all that are picked, and at `offset` in the data.
void ForEachSlice(const Call& call, int64_t batch_axes, const auto& visit) {
  const View x = call.inputs[0];
  const View indices = call.inputs[1];
  const int64_t depth = indices.columns();
  const int64_t slices = indices.rows();
  const int64_t count = Product(x.shape.subspan(batch_axes + depth));
  const int64_t per_batch = Product(indices.shape.first(indices.rank() - 1).subspan(batch_axes));
  for (int64_t slice = 0; slice < slices; ++slice) {
    int64_t position = slice / per_batch;
    for (int64_t i = 0; i < depth; ++i) {
      const int64_t size = x.shape[batch_axes + i];
      position = position * size + PositionAt(indices, slice * depth + i, size);
    }
    visit(slice * count, position * count, count);
  }
}

/// The same for single elements.
void ForEachElement(const Call& call, int64_t axis, const auto& visit) {
  const View x = call.inputs[0];
  const View indices = call.inputs[1];
  PerAxis strides = RowMajorStrides(x.shape);
  const int64_t stride = std::exchange(strides[axis], 0);
  const int64_t step = strides[x.rank() - 1];
  const int64_t columns = indices.columns();
  const int64_t total = indices.size();
  PerAxis row = {};
  for (int64_t first = 0; first < total; first += columns) {
    const int64_t start = Offset(row, strides);
    for (int64_t i = 0; i < columns; ++i) {
      visit(first + i, start + i * step + PositionAt(indices, first + i, x.shape[axis]) * stride,
            1);
    }
    Advance(row, indices.shape.first(indices.rank() - 1));
  }
}

/// A visitor that copies from the data to the output.
auto Reader(const Call& call) {
  return [from = call.inputs[0].as<std::byte>(), to = call.outputs[0].as<std::byte>(),
          bytes = SizeOf(call.inputs[0].dtype)](int64_t picked, int64_t offset, int64_t count) {
    CopyBytes(to + picked * bytes, from + offset * bytes, count * bytes);
  };
}

/// A visitor that merges the updates into the output, which it first fills with the data.
class Writer {
 public:
  Writer(const Call& call, Merge merge)
      : updates_(call.inputs[2]), y_(call.outputs[0]), merge_(merge), bytes_(SizeOf(y_.dtype)) {
    if (y_.data != call.inputs[0].data) std::memcpy(y_.data, call.inputs[0].data, y_.bytes());
  }

  void operator()(int64_t picked, int64_t offset, int64_t count) const {
    if (merge_ == Merge::kReplace) {
      return CopyBytes(y_.as<std::byte>() + offset * bytes_,
                       updates_.as<std::byte>() + picked * bytes_, count * bytes_);
    }
    const Binary::Fn fn = merge_ == Merge::kAdd   ? Binary::Fn::kAdd
                          : merge_ == Merge::kMul ? Binary::Fn::kMul
                          : merge_ == Merge::kMin ? Binary::Fn::kMin
                                                  : Binary::Fn::kMax;
    VisitComputable(y_.dtype, [&]<class T>(T) {
      T* y = y_.as<T>() + offset;
      for (int64_t i = 0; i < count; ++i) y[i] = Combined(fn, y[i], updates_.as<T>()[picked + i]);
    });
  }

 private:
  View updates_;
  View y_;
  Merge merge_;
  size_t bytes_;
};

/// The type of a scatter's result, whose updates must have `shape`.
TensorType ScatteredType(const Operands& in, const Dims& shape, Merge merge) {
  const Value updates = in[2];
  if (merge != Merge::kReplace) RequireComputable(in[0].dtype());
  Require(updates.dtype() == in[0].dtype() && updates.rank() == std::ssize(shape),
          "the updates must be {}, but are {}", TensorType{in[0].dtype(), shape}, updates.type());
  for (int64_t axis = 0; axis < updates.rank(); ++axis) {
    in.sizes().RequireEqual(updates.dim(axis), shape[axis], "a size of the updates");
  }
  return in[0].type();
}

}  // namespace

void GatherSlices::Visit(Fields& field) { field("batch_axes", batch_axes); }

TensorType GatherSlices::Infer(const Operands& in) const {
  return {in[0].dtype(), ShapeOfSlices(in, batch_axes)};
}

void GatherSlices::Reference(const Call& call) const {
  ForEachSlice(call, batch_axes, Reader(call));
}

void GatherElements::Visit(Fields& field) { field("axis", axis); }

TensorType GatherElements::Infer(const Operands& in) const {
  return {in[0].dtype(), ShapeOfElements(in, axis)};
}

void GatherElements::Reference(const Call& call) const { ForEachElement(call, axis, Reader(call)); }

void ScatterSlices::Visit(Fields& field) { field("merge", merge); }

TensorType ScatterSlices::Infer(const Operands& in) const {
  return ScatteredType(in, ShapeOfSlices(in, 0), merge);
}

void ScatterSlices::Reference(const Call& call) const {
  ForEachSlice(call, 0, Writer(call, merge));
}

void ScatterElements::Visit(Fields& field) {
  field("axis", axis);
  field("merge", merge);
}

TensorType ScatterElements::Infer(const Operands& in) const {
  return ScatteredType(in, ShapeOfElements(in, axis), merge);
}

void ScatterElements::Reference(const Call& call) const {
  ForEachElement(call, axis, Writer(call, merge));
}

void TruePositions::Visit(Fields& field) { field("count", count); }

TensorType TruePositions::Infer(const Operands& in) const {
  Require(in[0].dtype() == DType::kBool, "a mask must be boolean, but is {}", in[0].type());
  return {DType::kInt64, {in.sizes().RequireAtLeast(count, 0, "a count"), in[0].rank()}};
}

void TruePositions::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  const std::span mask(x.as<bool>(), x.size());
  const int64_t found = std::ranges::count(mask, true);
  Require<InputError>(found == y.shape[0], "{} elements are set, but there must be {}", found,
                      y.shape[0]);
  auto* to = y.as<int64_t>();
  PerAxis index = {};
  for (const bool is_set : mask) {
    if (is_set) to = std::copy_n(index.begin(), x.rank(), to);
    Advance(index, x.shape);
  }
}

}  // namespace proa::core
