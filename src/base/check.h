#pragma once

#include <fmt/base.h>

#include <exception>
#include <string>
#include <string_view>

#include "proa/error.h"

namespace proa::core {

/// fmt::vformat, compiled once so that each caller need not parse fmt's larger headers.
std::string FormatArguments(fmt::string_view format, fmt::format_args arguments);

template <class... Args>
std::string Format(fmt::format_string<const Args&...> format, const Args&... args) {
  return FormatArguments(format.get(), fmt::make_format_args(args...));
}

template <class E = ModelError, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(fmt::format_string<const Args&...> format,
                                                 const Args&... args) {
  throw E(FormatArguments(format.get(), fmt::make_format_args(args...)));
}

template <class E = ModelError, class... Args>
void Require(bool condition, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!condition) [[unlikely]] {
    Fail<E, Args...>(format, args...);
  }
}

/// Inside a catch block: throws the caught exception again as the same kind of proa::Error, with
/// "`context`: " before its message. Running out of memory becomes a LimitError.
[[noreturn]] void RethrowWithContext(std::string_view context);

}  // namespace proa::core
