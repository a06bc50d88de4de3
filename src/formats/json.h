#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace proa::core {

class JsonDocument;

/// A value within a JsonDocument. Asking it for what it does not hold throws ModelError.
class Json {
 public:
  enum class Kind : uint8_t { kNull, kInteger, kReal, kText, kArray, kObject };

  /// A boolean is an integer.
  Kind kind() const;
  int64_t Int() const;
  /// Takes an integer too.
  double Real() const;
  std::string_view Text() const;
  /// The items of an array.
  std::vector<Json> Items() const;
  /// A member of an object.
  std::optional<Json> Find(std::string_view key) const;
  Json operator[](std::string_view key) const;
  /// An item of an array.
  Json At(size_t index) const;

 private:
  friend class JsonDocument;

  Json(const JsonDocument* document, uint32_t position)
      : document_(document), position_(position) {}
  void RequireKind(Kind wanted, std::string_view description) const;

  const JsonDocument* document_;
  uint32_t position_;
};

/// Parsed JSON as one flat list. A tree with an allocation per value takes several times as long to
/// build and free, which would be most of a model's load time.
class JsonDocument {
 public:
  /// Throws ModelError.
  explicit JsonDocument(std::string_view text);

  Json root() const { return {this, 0}; }

 private:
  friend class Json;
  class Parser;

  /// A part of `strings_`.
  struct String {
    uint32_t offset = 0;
    uint32_t size = 0;
  };

  /// A value, which the values inside it follow.
  struct Entry {
    Json::Kind kind;
    /// The position after the last value inside this one.
    uint32_t end;
    String key;
    union {
      int64_t integer;
      double real;
      String text;
    };
  };

  std::string_view View(String string) const { return {&strings_[string.offset], string.size}; }

  std::vector<Entry> entries_;
  std::string strings_;
};

}  // namespace proa::core
