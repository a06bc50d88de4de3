#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/dim.h"
#include "proa/dtype.h"

namespace proa::core {

/// One attribute of an operator. A scalar is a list of one, a boolean is an integer, and an
/// enumerator is its name in snake case.
using Field = std::variant<Dims, std::vector<double>, std::vector<std::string>>;

/// An operator's attributes by name. Those of a nested struct have names such as "window.y.stride".
using FieldMap = std::map<std::string, Field, std::less<>>;

/// Copies an operator's members to a FieldMap, or from one. The operator lists them once, for both:
///
///   void Concat::Visit(Fields& field) { field("axis", axis); }
///
/// Saved engines and users' programs hold these names and those of the enumerators. So they never
/// change, and a new member's default is the behaviour that there was without it.
class Fields {
 public:
  static Fields WritingTo(FieldMap& map) { return {map, false}; }
  /// Takes the entries that it uses out of `map`. A member without one keeps its value.
  static Fields ReadingFrom(FieldMap& map) { return {map, true}; }

  bool reading() const { return reading_; }

  void operator()(std::string_view name, Dims& member);
  void operator()(std::string_view name, std::vector<double>& member);
  void operator()(std::string_view name, std::vector<std::string>& member);
  void operator()(std::string_view name, std::vector<int64_t>& member);
  void operator()(std::string_view name, std::vector<float>& member);
  void operator()(std::string_view name, Dim& member);
  void operator()(std::string_view name, int64_t& member);
  void operator()(std::string_view name, size_t& member);
  void operator()(std::string_view name, bool& member);
  void operator()(std::string_view name, double& member);
  void operator()(std::string_view name, float& member);
  void operator()(std::string_view name, std::string& member);
  void operator()(std::string_view name, DType& member);

  /// For an operator whose attributes are not known beforehand: all that no member has taken.
  void Rest(FieldMap& member);

  /// Needs graph/enum_fields.h.
  template <class E>
    requires std::is_enum_v<E>
  void operator()(std::string_view name, E& member);

  template <class T, size_t N>
  void operator()(std::string_view name, std::array<T, N>& member) {
    std::vector<T> items(member.begin(), member.end());
    (*this)(name, items);
    RequireCount(name, items.size(), N);
    std::ranges::copy(items, member.begin());
  }

  template <class T>
    requires requires(T part, Fields fields) { part.Visit(fields); }
  void operator()(std::string_view name, T& member) {
    Fields nested = Within(name);
    member.Visit(nested);
  }

  /// A list of structs is its length under its own name, and then "name.0.member" and so on.
  template <class T>
    requires requires(T part, Fields fields) { part.Visit(fields); }
  void operator()(std::string_view name, std::vector<T>& member) {
    member.resize(Length(name, member.size()));
    for (size_t i = 0; i < member.size(); ++i) (*this)(Format("{}.{}", name, i), member[i]);
  }

 private:
  Fields(FieldMap& map, bool reading) : map_(&map), reading_(reading) {}

  Fields Within(std::string_view name) const;
  template <class List>
  void Transfer(std::string_view name, List& member);
  template <class T>
  void TransferOne(std::string_view name, T& member);
  size_t Length(std::string_view name, size_t length);
  /// Transfers a position in `names` as that name.
  size_t Choose(std::string_view name, size_t index, const std::vector<std::string>& names);
  size_t Enumerator(std::string_view name, size_t index, std::span<const std::string_view> names);
  void RequireCount(std::string_view name, size_t actual, size_t wanted) const;

  FieldMap* map_;
  bool reading_;
  std::string prefix_;
};

}  // namespace proa::core
