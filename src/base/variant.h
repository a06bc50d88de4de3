#pragma once

#include <variant>

namespace proa::core {

/// GCC 12 takes a variant of only vectors, strings and trivial types to always hold one of them.
/// So if its copy constructor runs out of memory, it destroys what it has not made, and crashes.
template <class... T>
std::variant<T...> Copied(const std::variant<T...>& variant) {
  return std::visit([](const auto& held) { return std::variant<T...>(held); }, variant);
}

}  // namespace proa::core
