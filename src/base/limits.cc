#include "base/limits.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/check.h"
#include "base/processor.h"
#include "base/text.h"
#include "proa/limits.h"

namespace proa {
namespace core {
namespace {

struct Entry {
  std::string_view name;
  /// 0 stands for the memory that the process may use.
  std::atomic<int64_t> value;
  int64_t highest = INT64_MAX;
};

/// In the order of Limit.
constinit std::array<Entry, 6> entries = {{
    {"run_bytes", 0},
    {"tensor_bytes", int64_t{16} << 30},
    {"unzipped_bytes", int64_t{4} << 30},
    {"nodes", 500'000},
    // Each level takes some kilobytes of stack.
    {"depth", 64, 256},
    {"folded_elements", int64_t{1} << 27},
}};

int64_t ValueOf(const Entry& entry) {
  const int64_t value = entry.value.load(std::memory_order_relaxed);
  return value != 0 ? value : AvailableMemory();
}

}  // namespace

int64_t ValueOf(Limit limit) { return ValueOf(entries[static_cast<size_t>(limit)]); }

void RequireWithin(Limit limit, std::string_view what, uint64_t amount, std::string_view unit) {
  const Entry& entry = entries[static_cast<size_t>(limit)];
  const int64_t value = ValueOf(entry);
  Require<LimitError>(amount <= static_cast<uint64_t>(value), "{} {} {}, and the limit '{}' is {}",
                      what, amount, unit, entry.name, value);
}

}  // namespace core

using namespace core;

std::map<std::string, int64_t> Limits() {
  std::map<std::string, int64_t> limits;
  for (const Entry& entry : entries) limits.emplace(entry.name, ValueOf(entry));
  return limits;
}

void SetLimit(std::string_view name, int64_t value) {
  auto* entry = std::ranges::find(entries, name, &Entry::name);
  if (entry == entries.end()) {
    std::array<std::string_view, entries.size()> names;
    std::ranges::transform(entries, names.begin(), &Entry::name);
    Fail<InputError>("there is no limit '{}'; there are {}", name, Join(names));
  }
  Require<InputError>(value >= 1 && value <= entry->highest,
                      "the limit '{}' must be between 1 and {}, not {}", name, entry->highest,
                      value);
  entry->value = value;
}

}  // namespace proa
