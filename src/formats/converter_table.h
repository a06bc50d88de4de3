#pragma once

#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <functional>
#include "ops/builder.h"

namespace proa::core {

/// Adds the equivalent of one source operator, a `Site`, to a graph.
template <class Site>
struct Converter {
  std::string_view type;
  void (*convert)(Site& op, GraphBuilder& b);
};

/// A converter that a user has added to the Registry. It takes the place of a built-in one.
template <class Site>
struct UserConverter {
  std::string type;
  std::function<void(Site& op, GraphBuilder& b)> convert;
};

/// A format's converters, by the operator's name.
template <class Site>
class ConverterTable {
 public:
  ConverterTable(std::initializer_list<std::span<const Converter<Site>>> families) {
    for (const auto family : families) {
      for (const Converter<Site>& converter : family) by_type_[converter.type] = &converter;
    }
  }

  bool HasBuiltIn(std::string_view type) const { return by_type_.contains(type); }
  /// These two include the users' converters.
  UserConverter<Site> at(std::string_view type, bool built_in_only = false) const;
  std::vector<std::string> Types() const;

 private:
  std::map<std::string_view, const Converter<Site>*> by_type_;
};

/// Throws one UnsupportedError that lists all of `used` that are not among the sorted `supported`.
void RequireSupported(const std::map<std::string, int64_t>& used,
                      const std::vector<std::string>& supported);

}  // namespace proa::core
