#pragma once

// Apart from graph/fields.h, since finding the names of enumerators is slow to compile.

#define MAGIC_ENUM_RANGE_MIN 0
#define MAGIC_ENUM_RANGE_MAX 63
#include <magic_enum/magic_enum.hpp>

#include "graph/fields.h"

namespace proa::core {

template <class E>
  requires std::is_enum_v<E>
void Fields::operator()(std::string_view name, E& member) {
  static constexpr auto kNames = magic_enum::enum_names<E>();
  member = magic_enum::enum_value<E>(Enumerator(name, *magic_enum::enum_index(member), kNames));
}

}  // namespace proa::core
