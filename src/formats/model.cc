#include "formats/model.h"

#include "formats/onnx/import.h"

namespace proa {

Model ReadModel(const std::filesystem::path& path) {
  try {
    return onnx::Import(ReadFile(path));
  } catch (...) {
    RethrowWithContext(path.string());
  }
}

Model ReadModel(std::span<const std::byte> model, std::span<const std::byte> params) {
  Require<UnsupportedError>(params.empty(), "only ONNX models can be read");
  return onnx::Import(CopyBytes(model));
}

std::map<std::string, std::vector<std::string>> ConvertibleOperators() {
  return {{"onnx", onnx::Operators()}};
}

}  // namespace proa
