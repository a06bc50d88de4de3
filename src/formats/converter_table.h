#pragma once

#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/builder.h"

namespace proa::core {

/// Adds the equivalent of one source operator, a `Site`, to a graph.
template <class Site>
struct Converter {
  std::string_view type;
  void (*convert)(Site& op, GraphBuilder& b);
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

  const Converter<Site>& at(std::string_view type) const { return *by_type_.at(type); }

  std::vector<std::string> Types() const {
    std::vector<std::string> types;
    for (const auto& [type, converter] : by_type_) types.emplace_back(type);
    return types;
  }

 private:
  std::map<std::string_view, const Converter<Site>*> by_type_;
};

/// Throws one UnsupportedError that lists all of `used` that are not among the sorted `supported`.
void RequireSupported(const std::map<std::string, int64_t>& used,
                      const std::vector<std::string>& supported);

}  // namespace proa::core
