#include "graph/fields.h"

#include <cctype>
#include <utility>

#include "base/variant.h"

namespace proa::core {
namespace {

/// "kLeakyRelu" gives "leaky_relu", and "kPRelu" gives "prelu".
std::string SnakeCase(std::string_view enumerator) {
  std::string name;
  for (size_t i = 1; i < enumerator.size(); ++i) {
    if (i > 1 && std::isupper(enumerator[i]) && !std::isupper(enumerator[i - 1])) name += '_';
    name += static_cast<char>(std::tolower(enumerator[i]));
  }
  return name;
}

std::string_view KindOf(const Field& field) {
  constexpr auto kKinds = std::to_array<std::string_view>({"integers", "floats", "text"});
  return kKinds.at(field.index());
}

}  // namespace

Fields Fields::Within(std::string_view name) const {
  Fields nested = *this;
  nested.prefix_ += Format("{}.", name);
  return nested;
}

template <class List>
void Fields::Transfer(std::string_view name, List& member) {
  const std::string key = prefix_ + std::string(name);
  if (!reading_) {
    (*map_)[key] = member;
    return;
  }
  auto entry = map_->extract(key);
  if (!entry) return;
  Field& field = entry.mapped();
  if (auto* list = std::get_if<List>(&field)) {
    member = std::move(*list);
    return;
  }
  // Integers serve for floats, and an empty list for a list of anything.
  const Dims* sizes = std::get_if<Dims>(&field);
  const auto integers = sizes != nullptr ? Constants(*sizes) : std::nullopt;
  constexpr bool kIsFloats = std::is_same_v<List, std::vector<double>>;
  Require(integers && (kIsFloats || integers->empty()), "attribute '{}' takes {}, not {}", key,
          KindOf(List()), KindOf(field));
  member.clear();
  if constexpr (kIsFloats) member.assign(integers->begin(), integers->end());
}

template <class T>
void Fields::TransferOne(std::string_view name, T& member) {
  std::vector<T> items = {member};
  (*this)(name, items);
  RequireCount(name, items.size(), 1);
  member = std::move(items[0]);
}

void Fields::RequireCount(std::string_view name, size_t actual, size_t wanted) const {
  Require(actual == wanted, "attribute '{}{}' takes {} value{}, not {}", prefix_, name, wanted,
          wanted == 1 ? "" : "s", actual);
}

void Fields::operator()(std::string_view name, Dims& member) { Transfer(name, member); }
void Fields::operator()(std::string_view name, std::vector<double>& member) {
  Transfer(name, member);
}
void Fields::operator()(std::string_view name, std::vector<std::string>& member) {
  Transfer(name, member);
}

void Fields::operator()(std::string_view name, std::vector<int64_t>& member) {
  Dims sizes(member.begin(), member.end());
  Transfer(name, sizes);
  std::optional<std::vector<int64_t>> fixed = Constants(sizes);
  Require(fixed.has_value(), "attribute '{}{}' must be constant, but is {}", prefix_, name,
          Listed(sizes));
  member = *std::move(fixed);
}

void Fields::operator()(std::string_view name, std::vector<float>& member) {
  std::vector<double> wide(member.begin(), member.end());
  Transfer(name, wide);
  member.assign(wide.begin(), wide.end());
}

void Fields::operator()(std::string_view name, Dim& member) { TransferOne(name, member); }
void Fields::operator()(std::string_view name, int64_t& member) { TransferOne(name, member); }
void Fields::operator()(std::string_view name, double& member) { TransferOne(name, member); }
void Fields::operator()(std::string_view name, float& member) { TransferOne(name, member); }
void Fields::operator()(std::string_view name, std::string& member) { TransferOne(name, member); }

void Fields::operator()(std::string_view name, size_t& member) {
  auto number = static_cast<int64_t>(member);
  TransferOne(name, number);
  Require(number >= 0, "attribute '{}{}' must not be negative, but is {}", prefix_, name, number);
  member = number;
}

void Fields::operator()(std::string_view name, bool& member) {
  int64_t number = member ? 1 : 0;
  TransferOne(name, number);
  member = number != 0;
}

void Fields::operator()(std::string_view name, DType& member) {
  std::vector<std::string> names;
  for (size_t i = 0; i <= static_cast<size_t>(DType::kBool); ++i) {
    names.emplace_back(NameOf(static_cast<DType>(i)));
  }
  member = static_cast<DType>(Choose(name, static_cast<size_t>(member), names));
}

void Fields::Rest(FieldMap& member) {
  if (reading_) {
    for (auto& [name, field] : std::exchange(*map_, {})) member[name] = std::move(field);
  } else {
    for (const auto& [name, field] : member) map_->emplace(name, Copied(field));
  }
}

size_t Fields::Length(std::string_view name, size_t length) {
  (*this)(name, length);
  // Items that all keep their defaults need no entries, but no operator has use for many such.
  constexpr size_t kMostDefaultItems = 16;
  Require(!reading_ || length <= map_->size() + kMostDefaultItems,
          "attribute '{}{}' counts {} items that are not there", prefix_, name, length);
  return length;
}

size_t Fields::Choose(std::string_view name, size_t index, const std::vector<std::string>& names) {
  std::string chosen = names.at(index);
  TransferOne(name, chosen);
  const auto found = std::ranges::find(names, chosen);
  if (found == names.end()) {
    Fail<UnsupportedError>("attribute '{}{}' is '{}', which is not one of {}", prefix_, name,
                           chosen, Listed(names));
  }
  return found - names.begin();
}

size_t Fields::Enumerator(std::string_view name, size_t index,
                          std::span<const std::string_view> names) {
  std::vector<std::string> spelled(names.size());
  std::ranges::transform(names, spelled.begin(), SnakeCase);
  return Choose(name, index, spelled);
}

}  // namespace proa::core
