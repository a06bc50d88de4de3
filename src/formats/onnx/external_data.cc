#include "formats/onnx/external_data.h"

#include <charconv>
#include <system_error>

#include "base/check.h"
#include "formats/locate.h"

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

Bytes Read(const Path& model, const ExternalData& where, size_t size) {
  Require<UnsupportedError>(!model.empty(), "the model must be loaded from its path");
  const size_t offset = Number(where.offset, "offset", 0);
  const size_t length = Number(where.length, "length", size);
  Require(length == size, "the tensor takes {} bytes, but its length is {}", size, length);
  try {
    Bytes bytes = ReadFile(FileOfModel(model, where.location), size, offset);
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
