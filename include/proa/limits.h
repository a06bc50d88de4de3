#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "proa/export.h"

namespace proa {

/// The process's limits on what a model, file or input may ask for, by name. Past one, a LimitError
/// names it before the memory is taken. docs/reliability.md explains each.
PROA_API std::map<std::string, int64_t> Limits();

/// Changes a limit for all threads, and for the engines that exist. Throws InputError for an
/// unknown name, or a value outside its range.
PROA_API void SetLimit(std::string_view name, int64_t value);

}  // namespace proa
