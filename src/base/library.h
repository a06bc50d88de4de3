#pragma once

#include <filesystem>

namespace proa::core {

/// The address of a symbol in a shared library, which stays loaded for good. Throws InputError.
void* LibrarySymbol(const std::filesystem::path& library, const char* name);

/// The folder of the library or program that holds this code.
std::filesystem::path OwnFolder();

}  // namespace proa::core
