#pragma once

#include <filesystem>

namespace proa::core {

/// The address of a symbol in a shared library, which stays loaded for good. Throws InputError.
void* LibrarySymbol(const std::filesystem::path& library, const char* name);

}  // namespace proa::core
