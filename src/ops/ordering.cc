#include "ops/ordering.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ops/lines.h"
#include "ops/scalars.h"

namespace proa::core {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;

/// An integer that ranks as the element does, so that one sort serves every dtype.
template <class T>
uint64_t KeyOf(T element) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(element)) return UINT64_MAX;
    const auto bits = std::bit_cast<uint64_t>(std::abs(double{element}));
    return element < 0 ? kSignBit - bits : kSignBit + bits;
  } else {
    return static_cast<uint64_t>(element) ^ (std::is_signed_v<T> ? kSignBit : 0);
  }
}

struct Entry {
  uint64_t key;
  int64_t position;

  bool operator<(const Entry& other) const {
    return key != other.key ? key < other.key : position < other.position;
  }
};

constexpr int64_t kEntryFloats = sizeof(Entry) / sizeof(float);

/// Fills `entries` from the elements of `x` that lie `step` apart from `start` on.
void ReadEntries(const View& x, int64_t start, int64_t step, bool descending,
                 std::span<Entry> entries) {
  VisitComputable(x.dtype, [&]<class T>(T) {
    for (int64_t i = 0; i < std::ssize(entries); ++i) {
      const uint64_t key = KeyOf(x.as<T>()[start + i * step]);
      entries[i] = {descending ? ~key : key, i};
    }
  });
}

template <class T>
int64_t BestPosition(const T* line, const Lines& lines, bool largest, bool last) {
  const int64_t step = last ? -lines.step : lines.step;
  if (last) line += (lines.length - 1) * lines.step;
  int64_t winner = 0;
  T best = *line;
  for (int64_t i = 1; i < lines.length; ++i) {
    const T element = line[i * step];
    // Most elements plainly lose. The keys decide only for the rest, among which are the NaNs.
    if (largest ? element <= best : element >= best) continue;
    if (largest ? KeyOf(element) <= KeyOf(best) : KeyOf(element) >= KeyOf(best)) continue;
    best = element;
    winner = i;
  }
  return last ? lines.length - 1 - winner : winner;
}

}  // namespace

void ArgExtreme::Visit(Fields& field) {
  field("axis", axis);
  field("largest", largest);
  field("last", last);
}

TensorType ArgExtreme::Infer(const Operands& in) const {
  RequireComputable(in[0].dtype());
  RequireAxis(in[0], axis);
  Dims shape = in[0].shape();
  in.sizes().RequireAtLeast(shape[axis], 1, "the number of elements to choose from");
  shape[axis] = 1;
  return {DType::kInt64, std::move(shape)};
}

void ArgExtreme::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const Lines lines(x.shape, axis);
  auto* y = call.outputs[0].as<int64_t>();
  call.workers.ForRanges(lines.count, 2 * x.size(), 0, [&](Range range, float*) {
    VisitComputable(x.dtype, [&]<class T>(T) {
      for (int64_t line = range.begin; line < range.end; ++line) {
        y[line] = BestPosition(x.as<T>() + lines.Start(line), lines, largest, last);
      }
    });
  });
}

void TopK::Visit(Fields& field) {
  field("axis", axis);
  field("count", count);
  field("largest", largest);
}

std::vector<TensorType> TopK::Infer(const Operands& in) const {
  RequireComputable(in[0].dtype());
  RequireAxis(in[0], axis);
  Dims shape = in[0].shape();
  in.sizes().RequireAtLeast(shape[axis], count, "the number of elements to choose from");
  shape[axis] = in.sizes().RequireAtLeast(count, 0, "the number of elements to keep");
  return {{in[0].dtype(), shape}, {DType::kInt64, shape}};
}

void TopK::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View values = call.outputs[0];
  const Lines from(x.shape, axis);
  const Lines to(values.shape, axis);
  const size_t bytes = SizeOf(x.dtype);
  const auto rank_lines = [&](Range range, float* scratch) {
    const std::span entries(reinterpret_cast<Entry*>(scratch), from.length);
    const auto kept = entries.begin() + to.length;
    for (int64_t line = range.begin; line < range.end; ++line) {
      const int64_t start = from.Start(line);
      ReadEntries(x, start, from.step, largest, entries);
      // While few are kept, a heap turns most elements away with one comparison.
      constexpr int64_t kFew = 16;
      if (to.length <= from.length / kFew) {
        std::partial_sort(entries.begin(), kept, entries.end());
      } else {
        std::nth_element(entries.begin(), kept, entries.end());
        std::sort(entries.begin(), kept);
      }
      int64_t offset = to.Start(line);
      for (const Entry& entry : entries.first(to.length)) {
        CopyBytes(values.as<std::byte>() + offset * bytes,
                  x.as<std::byte>() + (start + entry.position * from.step) * bytes, bytes);
        call.outputs[1].as<int64_t>()[offset] = entry.position;
        offset += to.step;
      }
    }
  };
  call.workers.ForRanges(from.count, 5 * x.size() + 50 * values.size(), from.length * kEntryFloats,
                         rank_lines);
}

TensorType RowOrder::Infer(const Operands& in) const {
  RequireComputable(in[0].dtype());
  Require(in[0].rank() == 2, "only a matrix has rows to order, but got {}", in[0].type());
  return {DType::kInt64, {in[0].dim(0)}};
}

void RowOrder::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const int64_t columns = x.columns();
  const std::span entries(
      reinterpret_cast<Entry*>(call.workers.SharedScratch(x.size() * kEntryFloats)), x.size());
  ReadEntries(x, 0, 1, /*descending=*/false, entries);
  const std::span order(call.outputs[0].as<int64_t>(), x.rows());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    for (int64_t i = 0; i < columns; ++i) {
      const uint64_t left = entries[a * columns + i].key;
      const uint64_t right = entries[b * columns + i].key;
      if (left != right) return left < right;
    }
    return a < b;
  });
}

}  // namespace proa::core
