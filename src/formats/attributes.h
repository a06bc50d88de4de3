#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace proa::core {

/// The attributes of one node of a source model. Exporters change an attribute's width between
/// releases, so widths are not kept: a boolean is an integer, and a scalar is a list of one.
///
/// Every read is noted, so that an attribute which no converter knows of cannot pass in silence.
class Attributes {
 public:
  /// A value of a kind that no converter takes, such as a subgraph.
  struct Opaque {
    /// It is not trivial, so that a copy of Content may throw: see base/variant.h.
    ~Opaque() {}
  };
  /// A message that is still encoded, and points into the model's file.
  struct Encoded {
    std::string_view bytes;
  };
  using Content = std::variant<Opaque, Encoded, std::vector<int64_t>, std::vector<double>,
                               std::vector<std::string>>;

  void Add(std::string_view name, Content content);
  void Rename(std::string_view from, std::string_view to);
  bool Has(std::string_view name) const;
  bool HoldsIntegers(std::string_view name) const;

  // Each throws ModelError for a value of another kind, or for none if there is no fallback.
  int64_t Int(std::string_view name, std::optional<int64_t> fallback = std::nullopt);
  float Float(std::string_view name, std::optional<float> fallback = std::nullopt);
  double Double(std::string_view name, std::optional<double> fallback = std::nullopt);
  bool Flag(std::string_view name, bool fallback = false) { return Int(name, fallback) != 0; }
  std::string_view Text(std::string_view name,
                        std::optional<std::string_view> fallback = std::nullopt);
  std::string_view Message(std::string_view name);

  // Each is empty if the attribute is absent.
  std::vector<int64_t> Ints(std::string_view name);
  std::vector<double> Floats(std::string_view name);
  std::vector<std::string> Texts(std::string_view name);
  /// Exactly `count` integers, all `fallback` if the attribute is absent or empty.
  std::vector<int64_t> Ints(std::string_view name, size_t count, int64_t fallback);

  /// One of `choices`, by default the first. Throws UnsupportedError for any other.
  std::string_view Choice(std::string_view name, std::initializer_list<std::string_view> choices);
  /// Throws UnsupportedError unless the attribute is absent or has this value.
  void Expect(std::string_view name, int64_t supported);
  /// For attributes that cannot change the result.
  void Ignore(std::initializer_list<std::string_view> names);
  /// Throws UnsupportedError if some attribute was neither read nor ignored.
  void RequireAllRead() const;
  /// Null if the attribute is absent.
  const Content* Read(std::string_view name);

 private:
  struct Entry {
    std::string name;
    Content content;
    bool read = false;
  };

  std::vector<Entry> entries_;
};

}  // namespace proa::core
