#include "formats/json.h"

#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/check.h"

namespace proa::core {

/// Takes nlohmann's parsing events, whose names it dictates.
class JsonDocument::Parser {
 public:
  Parser(JsonDocument& document, size_t size) : document_(document), size_(size) {}

  bool null() { return Add({.kind = Json::Kind::kNull}); }
  bool boolean(bool value) { return number_integer(value ? 1 : 0); }
  bool number_integer(int64_t value) {
    return Add({.kind = Json::Kind::kInteger, .integer = value});
  }
  bool number_unsigned(uint64_t value) {
    return std::in_range<int64_t>(value) ? number_integer(static_cast<int64_t>(value))
                                         : number_float(static_cast<double>(value), {});
  }
  bool number_float(double value, const std::string& /*spelling*/) {
    return Add({.kind = Json::Kind::kReal, .real = value});
  }
  bool string(const std::string& value) {
    return Add({.kind = Json::Kind::kText, .text = Store(value)});
  }
  bool binary(const nlohmann::json::binary_t& /*value*/) { return null(); }
  bool key(const std::string& value) {
    key_ = Store(value);
    return true;
  }
  bool start_object(size_t /*count*/) { return Open(Json::Kind::kObject); }
  bool end_object() { return Close(); }
  bool start_array(size_t /*count*/) { return Open(Json::Kind::kArray); }
  bool end_array() { return Close(); }
  bool parse_error(size_t position, const std::string& /*token*/, const std::exception& /*error*/) {
    Require(position <= size_, "the file is cut short: its JSON ends unfinished");
    Fail("the file is damaged: it is not valid JSON at byte {}", position);
  }

 private:
  uint32_t Count() const { return static_cast<uint32_t>(document_.entries_.size()); }

  String Store(std::string_view value) {
    const String stored = {static_cast<uint32_t>(document_.strings_.size()),
                           static_cast<uint32_t>(value.size())};
    document_.strings_ += value;
    return stored;
  }

  bool Add(Entry entry) {
    entry.end = Count() + 1;
    entry.key = std::exchange(key_, {});
    document_.entries_.push_back(entry);
    return true;
  }

  bool Open(Json::Kind kind) {
    open_.push_back(Count());
    return Add({.kind = kind});
  }

  bool Close() {
    document_.entries_[open_.back()].end = Count();
    open_.pop_back();
    return true;
  }

  JsonDocument& document_;
  size_t size_;
  String key_;
  std::vector<uint32_t> open_;
};

JsonDocument::JsonDocument(std::string_view text) {
  Require<LimitError>(text.size() < std::numeric_limits<uint32_t>::max(),
                      "JSON of 4 GiB or more cannot be read");
  // Paddle's programs have a value for every 7 or 8 bytes.
  entries_.reserve(text.size() / 6);
  strings_.reserve(text.size());
  Parser parser(*this, text.size());
  nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &parser);
}

Json::Kind Json::kind() const { return document_->entries_[position_].kind; }

void Json::RequireKind(Kind wanted, std::string_view description) const {
  if (kind() == wanted) return;
  const std::string_view key = document_->View(document_->entries_[position_].key);
  Fail("the file is damaged: {} must be {}", key.empty() ? "an item" : Format("\"{}\"", key),
       description);
}

int64_t Json::Int() const {
  RequireKind(Kind::kInteger, "an integer");
  return document_->entries_[position_].integer;
}

double Json::Real() const {
  if (kind() == Kind::kInteger) return static_cast<double>(Int());
  RequireKind(Kind::kReal, "a number");
  return document_->entries_[position_].real;
}

std::string_view Json::Text() const {
  RequireKind(Kind::kText, "a string");
  return document_->View(document_->entries_[position_].text);
}

std::vector<Json> Json::Items() const {
  RequireKind(Kind::kArray, "an array");
  const auto& entries = document_->entries_;
  std::vector<Json> items;
  for (uint32_t at = position_ + 1; at < entries[position_].end; at = entries[at].end) {
    items.push_back({document_, at});
  }
  return items;
}

Json Json::At(size_t index) const {
  RequireKind(Kind::kArray, "an array");
  const auto& entries = document_->entries_;
  for (uint32_t at = position_ + 1; at < entries[position_].end; at = entries[at].end) {
    if (index-- == 0) return {document_, at};
  }
  Fail("the file is damaged: an array is too short");
}

std::optional<Json> Json::Find(std::string_view key) const {
  RequireKind(Kind::kObject, "an object");
  const auto& entries = document_->entries_;
  for (uint32_t at = position_ + 1; at < entries[position_].end; at = entries[at].end) {
    if (document_->View(entries[at].key) == key) return Json(document_, at);
  }
  return std::nullopt;
}

Json Json::operator[](std::string_view key) const {
  const std::optional<Json> member = Find(key);
  if (!member) Fail("the file is damaged: \"{}\" is missing", key);
  return *member;
}

}  // namespace proa::core
