#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace proa::core {

/// Bytes with shared ownership, so that tensors can point into a file's contents.
struct Bytes {
  std::shared_ptr<const std::byte> data;
  size_t size = 0;

  std::span<const std::byte> span() const { return {data.get(), size}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data.get()), size}; }
};

Bytes CopyBytes(std::span<const std::byte> bytes);

/// In lower case, with its dot.
std::string ExtensionOf(const std::filesystem::path& path);

/// Reads a regular file, or at most `limit` of its bytes from `offset` on. It is copied, not
/// mapped, so that a later change to the file cannot reach the process. Throws std::system_error.
Bytes ReadFile(const std::filesystem::path& path, size_t limit = SIZE_MAX, size_t offset = 0);

/// Writes beside `path` and renames, so that a failure leaves the old file whole. Throws
/// std::system_error.
void WriteFileAtomically(const std::filesystem::path& path, std::span<const std::byte> contents);

}  // namespace proa::core
