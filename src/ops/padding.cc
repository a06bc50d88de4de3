#include "ops/padding.h"

#include <algorithm>
#include <cstring>

#include "graph/enum_fields.h"
#include "ops/scalars.h"

namespace proa::core {
namespace {

void Fill(std::byte* to, size_t bytes, const View& value) {
  if (!value || bytes == 0) {
    std::memset(to, 0, bytes);
    return;
  }
  // Each copy doubles what is there.
  std::memcpy(to, value.data, value.bytes());
  for (size_t done = value.bytes(); done < bytes; done *= 2) {
    std::memcpy(to + done, to, std::min(done, bytes - done));
  }
}

}  // namespace

void Pad::Visit(Fields& field) {
  field("mode", mode);
  field("before", before);
  field("after", after);
}

TensorType Pad::Infer(const Operands& in) const {
  TensorType type = in[0].type();
  Require(
      !type.shape.empty() && before.size() == type.shape.size() && after.size() == before.size(),
      "cannot pad {} by {} and {}", type, Listed(before), Listed(after));
  if (const Value value = in.Optional(1)) {
    Require(value.dtype() == type.dtype && Product(value.shape()) == 1, "cannot pad {} with {}",
            type, value.type());
  }
  for (size_t axis = 0; axis < before.size(); ++axis) {
    const Dim added = in.sizes().RequireAtLeast(before[axis], 0, "an amount of padding") +
                      in.sizes().RequireAtLeast(after[axis], 0, "an amount of padding");
    if (mode != Mode::kConstant) {
      in.sizes().RequireAtLeast(type.shape[axis], Min(added, 1), "the size of a padded axis");
    }
    type.shape[axis] = type.shape[axis] + added;
  }
  return type;
}

void Pad::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View y = call.outputs[0];
  const View value = call.Optional(1);
  // A row runs along the last axis that grows. The axes after that move as one cell.
  size_t last = y.rank() - 1;
  while (last > 0 && x.shape[last] == y.shape[last]) --last;
  const size_t cell = Product(y.shape.subspan(last + 1)) * SizeOf(y.dtype);
  const ShapeSpan outer = y.shape.first(last);
  const int64_t size = x.shape[last];
  const int64_t left = call.parameters[last];

  const auto pad_row = [&](const PerAxis& index, std::byte* to) {
    int64_t row = 0;
    for (size_t axis = 0; axis < last; ++axis) {
      const int64_t source = SourceOf(mode, index[axis] - call.parameters[axis], x.shape[axis]);
      if (source < 0) return Fill(to, y.shape[last] * cell, value);
      row = row * x.shape[axis] + source;
    }
    const std::byte* from = x.as<std::byte>() + row * size * cell;
    std::copy_n(from, size * cell, to + left * cell);
    for (const Range border : {Range{0, left}, Range{left + size, y.shape[last]}}) {
      if (mode == Mode::kConstant) {
        Fill(to + border.begin * cell, border.size() * cell, value);
        continue;
      }
      for (int64_t i = border.begin; i < border.end; ++i) {
        CopyBytes(to + i * cell, from + SourceOf(mode, i - left, size) * cell, cell);
      }
    }
  };
  call.workers.ForRanges(Product(outer), y.size() / 2, 0, [&](Range rows, float*) {
    PerAxis index = Unravel(rows.begin, outer);
    for (int64_t row = rows.begin; row < rows.end; ++row, Advance(index, outer)) {
      pad_row(index, y.as<std::byte>() + row * y.shape[last] * cell);
    }
  });
}

}  // namespace proa::core
