#include "formats/attributes.h"

#include <algorithm>

#include "base/text.h"

namespace proa::core {
namespace {

template <class T>
const std::vector<T>& ListOf(const Attributes::Content* content, std::string_view name,
                             std::string_view kind) {
  static const std::vector<T> kNone;
  if (content == nullptr) return kNone;
  if (const auto* list = std::get_if<std::vector<T>>(content)) return *list;
  // JSON gives an empty list no kind, and it is read as one of integers.
  const auto* integers = std::get_if<std::vector<int64_t>>(content);
  Require(integers != nullptr && integers->empty(), "attribute '{}' must hold {}", name, kind);
  return kNone;
}

template <class Result, class T>
Result OneOf(const std::vector<T>& list, std::string_view name, std::optional<Result> fallback) {
  if (list.empty() && fallback) return *fallback;
  Require(!list.empty(), "attribute '{}' is missing", name);
  Require(list.size() == 1, "attribute '{}' must hold one value, not {}", name, list.size());
  return static_cast<Result>(list[0]);
}

}  // namespace

void Attributes::Add(std::string_view name, Content content) {
  entries_.push_back({std::string(name), std::move(content)});
}

void Attributes::Rename(std::string_view from, std::string_view to) {
  const auto entry = std::ranges::find(entries_, from, &Entry::name);
  if (entry != entries_.end()) entry->name = to;
}

bool Attributes::Has(std::string_view name) const {
  return std::ranges::find(entries_, name, &Entry::name) != entries_.end();
}

bool Attributes::HoldsIntegers(std::string_view name) const {
  const auto entry = std::ranges::find(entries_, name, &Entry::name);
  return entry != entries_.end() && std::holds_alternative<std::vector<int64_t>>(entry->content);
}

const Attributes::Content* Attributes::Read(std::string_view name) {
  const auto entry = std::ranges::find(entries_, name, &Entry::name);
  if (entry == entries_.end()) return nullptr;
  entry->read = true;
  return &entry->content;
}

int64_t Attributes::Int(std::string_view name, std::optional<int64_t> fallback) {
  return OneOf(ListOf<int64_t>(Read(name), name, "an integer"), name, fallback);
}

float Attributes::Float(std::string_view name, std::optional<float> fallback) {
  return OneOf(Floats(name), name, fallback);
}

double Attributes::Double(std::string_view name, std::optional<double> fallback) {
  return OneOf(Floats(name), name, fallback);
}

std::string_view Attributes::Text(std::string_view name, std::optional<std::string_view> fallback) {
  return OneOf(ListOf<std::string>(Read(name), name, "text"), name, fallback);
}

std::string_view Attributes::Message(std::string_view name) {
  const auto* encoded = std::get_if<Encoded>(Read(name));
  Require(encoded != nullptr, "attribute '{}' must hold a tensor", name);
  return encoded->bytes;
}

std::vector<int64_t> Attributes::Ints(std::string_view name) {
  return ListOf<int64_t>(Read(name), name, "integers");
}

std::vector<double> Attributes::Floats(std::string_view name) {
  const Content* content = Read(name);
  if (const auto* integers = std::get_if<std::vector<int64_t>>(content)) {
    return {integers->begin(), integers->end()};
  }
  return ListOf<double>(content, name, "numbers");
}

std::vector<std::string> Attributes::Texts(std::string_view name) {
  return ListOf<std::string>(Read(name), name, "text");
}

std::vector<int64_t> Attributes::Ints(std::string_view name, size_t count, int64_t fallback) {
  std::vector<int64_t> values = Ints(name);
  if (values.empty()) values.assign(count, fallback);
  Require(values.size() == count, "attribute '{}' must hold {} integers, got {}", name, count,
          Listed(values));
  return values;
}

std::string_view Attributes::Choice(std::string_view name,
                                    std::initializer_list<std::string_view> choices) {
  const std::string_view value = Text(name, *choices.begin());
  if (std::ranges::find(choices, value) == choices.end()) {
    Fail<UnsupportedError>("{} '{}' is not supported, only {}", name, value, Join(choices));
  }
  return value;
}

void Attributes::Expect(std::string_view name, int64_t supported) {
  const int64_t value = Int(name, supported);
  Require<UnsupportedError>(value == supported, "{} = {} is not supported, only {}", name, value,
                            supported);
}

void Attributes::Ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) Read(name);
}

void Attributes::RequireAllRead() const {
  for (const Entry& entry : entries_) {
    Require<UnsupportedError>(entry.read, "attribute '{}' is not supported", entry.name);
  }
}

}  // namespace proa::core
