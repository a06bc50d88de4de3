#include "ops/movement.h"

#include "cuda/copies.h"
#include "cuda/launchers.h"

namespace proa::core::cuda {

std::unique_ptr<Kernel> MakeTranspose(const Node& node, const Target&) {
  return KernelOf(Affinity::kEither,
                  [perm = node.op.As<Transpose>()->perm](const Call& call, Stream& stream) {
                    const PerAxis own = RowMajorStrides(call.inputs[0].shape);
                    PerAxis strides = {};
                    for (size_t axis = 0; axis < perm.size(); ++axis)
                      strides[axis] = own[perm[axis]];
                    LaunchCopy(stream, call.inputs[0].data, strides, call.outputs[0]);
                  });
}

std::unique_ptr<Kernel> MakeSlice(const Node& node, const Target&) {
  return KernelOf(Affinity::kEither, [op = *node.op.As<Slice>()](const Call& call, Stream& stream) {
    const auto [first, strides] = op.Source(call);
    LaunchCopy(stream, first, strides, call.outputs[0]);
  });
}

std::unique_ptr<Kernel> MakeExpand(const Node&, const Target&) {
  return KernelOf(Affinity::kEither, [](const Call& call, Stream& stream) {
    const View x = call.inputs[0];
    LaunchCopy(stream, x.data, BroadcastStrides(x.shape, call.outputs[0].rank()), call.outputs[0]);
  });
}

std::unique_ptr<Kernel> MakeConcat(const Node& node, const Target&) {
  return KernelOf(
      Affinity::kEither, [axis = node.op.As<Concat>()->axis](const Call& call, Stream& stream) {
        const View y = call.outputs[0];
        const PerAxis strides = RowMajorStrides(y.shape);
        auto* to = y.as<std::byte>();
        for (std::span rest = call.inputs; !rest.empty();) {
          Copies copies;
          int parts = 0;
          int most = 0;
          for (; !rest.empty() && parts < Copies::kMaxParts; rest = rest.subspan(1)) {
            const View& x = rest.front();
            if (x.size() == 0) continue;
            copies.parts[parts] =
                PartOf(x.shape, SizeOf(x.dtype), x.data, RowMajorStrides(x.shape), to, strides);
            most = std::max(most, copies.parts[parts++].units);
            to += x.shape[axis] * strides[axis] * SizeOf(x.dtype);
          }
          stream.LaunchItems(copies, most, parts);
        }
      });
}

std::unique_ptr<Kernel> MakeGather(const Node& node, const Target&) {
  constexpr size_t kIndices = 1;
  const auto launch = [op = *node.op.As<Gather>()](const Call& call, Stream& stream) {
    const View x = call.inputs[0];
    const View indices = call.inputs[kIndices];
    const View y = call.outputs[0];
    const int64_t size = x.shape[op.axis];
    const int* positions = stream.Table<int>(indices.size(), [&](int64_t i) {
      return static_cast<int>(op.PositionOf(
          indices.dtype == DType::kInt32 ? indices.as<int32_t>()[i] : indices.as<int64_t>()[i],
          size));
    });
    const size_t row = core::Product(x.shape.subspan(op.axis + 1)) * SizeOf(x.dtype);
    const int unit =
        UnitBytes({row, reinterpret_cast<uintptr_t>(x.data), reinterpret_cast<uintptr_t>(y.data)});
    const Lookup p = {x.data,    positions,       y.data,        unit, Int(y.bytes() / unit),
                      Int(size), Int(row / unit), indices.size()};
    stream.LaunchItems(p, p.units);
  };
  return KernelOf(Affinity::kEither, launch, kIndices);
}

std::unique_ptr<Kernel> MakePad(const Node& node, const Target&) {
  if (!ReadsFloats(node)) return nullptr;
  return KernelOf(Affinity::kEither,
                  [mode = node.op.As<Pad>()->mode](const Call& call, Stream& stream) {
                    const View x = call.inputs[0];
                    const View y = call.outputs[0];
                    Padding p = {x.as(), call.Optional(1).as(), y.as(),
                                 mode,   Int(y.size()),         static_cast<int>(y.rank())};
                    for (size_t axis = 0; axis < y.rank(); ++axis) {
                      p.outputs[axis] = y.shape[axis];
                      p.inputs[axis] = Int(x.shape[axis]);
                      p.before[axis] = Int(call.parameters[axis]);
                    }
                    stream.LaunchItems(p, p.elements);
                  });
}

}  // namespace proa::core::cuda
