#include "formats/onnx/external_data.h"

#include <algorithm>
#include <charconv>
#include <system_error>

#include "base/check.h"

namespace proa::core::onnx {
namespace {

using Path = std::filesystem::path;

size_t Number(std::string_view text, std::string_view role, size_t fallback) {
  if (text.empty()) return fallback;
  size_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  Require(error == std::errc() && end == text.end(), "its {} '{}' is not a number of bytes", role,
          text);
  return value;
}

/// The file's real path. A symbolic link may lead out of the folder only to where the model's own
/// file really is, which is how a download cache keeps a model's files in its store of blobs.
Path Resolve(const Path& model, std::string_view location) {
  const Path relative(location);
  Require(relative.is_relative() && !relative.empty() && location.find('\0') == location.npos &&
              std::ranges::count(relative, Path("..")) == 0,
          "it must be a path within the model's folder");
  const Path folder = std::filesystem::canonical(std::filesystem::absolute(model).parent_path());
  Path file = std::filesystem::canonical(folder / relative);
  Require(std::ranges::mismatch(folder, file).in1 == folder.end() ||
              file.parent_path() == std::filesystem::canonical(model).parent_path(),
          "a symbolic link leads out of the model's folder");
  return file;
}

Bytes Read(const Path& model, const ExternalData& where, size_t size) {
  Require<UnsupportedError>(!model.empty(), "the model must be loaded from its path");
  const size_t offset = Number(where.offset, "offset", 0);
  const size_t length = Number(where.length, "length", size);
  Require(length == size, "the tensor takes {} bytes, but its length is {}", size, length);
  try {
    Bytes bytes = ReadFile(Resolve(model, where.location), size, offset);
    Require(bytes.size == size, "the file is cut short: it has {} of the {} bytes at offset {}",
            bytes.size, size, offset);
    return bytes;
  } catch (const std::system_error& error) {
    throw ModelError(error.code().message());
  }
}

}  // namespace

Bytes ReadExternalData(const Path& model, const ExternalData& where, size_t size) {
  try {
    return Read(model, where, size);
  } catch (...) {
    RethrowWithContext(Format("external data in '{}'", where.location));
  }
}

}  // namespace proa::core::onnx
