#pragma once

#include <string>
#include <string_view>

#include "base/check.h"

namespace proa::core {

/// The items as fmt prints them, with a separator between them.
template <class Range>
std::string Join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += Format("{}{}", before, item);
    before = separator;
  }
  return text;
}

/// Prints as "[1, 3, 48]". The text is made only if it is printed, so a check that passes is free.
template <class Range>
struct Listed {
  explicit Listed(const Range& range) : items(range) {}
  const Range& items;
};

/// Lets fmt print any type that has a `ToString(value)`: derive its fmt::formatter from this.
struct ToStringFormatter : fmt::formatter<fmt::string_view> {
  template <class T>
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(ToString(value), context);
  }
};

template <class Range>
std::string ToString(const Listed<Range>& list) {
  return Format("[{}]", Join(list.items));
}

}  // namespace proa::core

template <class Range>
struct fmt::formatter<proa::core::Listed<Range>> : proa::core::ToStringFormatter {};
