#include "proa/tensor_file.h"

#include <string>
#include <system_error>

#include "base/check.h"
#include "base/file.h"
#include "tensor/npy.h"
#include "tensor/npz.h"

namespace proa {

using namespace core;

namespace {

std::string Serialize(const std::filesystem::path& extension, std::span<const NamedView> tensors) {
  if (extension == ".npz") return SerializeNpz(tensors);
  Require<InputError>(extension == ".npy", "the extension must be .npy or .npz");
  Require<InputError>(tensors.size() == 1, "a .npy file holds one tensor, not {}; use .npz",
                      tensors.size());
  return SerializeNpy(tensors[0].view.dense());
}

}  // namespace

Tensors ReadTensors(const std::filesystem::path& path) {
  try {
    const Bytes file = ReadFile(path);
    if (file.text().starts_with(kZipMagic)) return ParseNpz(file.text());
    Require<InputError>(file.text().starts_with(kNpyMagic), "not a .npy or .npz file");
    return Tensors({{path.stem().native(), ParseNpy(file.text())}});
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  } catch (...) {
    RethrowWithContext(path.native());
  }
}

void WriteTensors(const std::filesystem::path& path, std::span<const NamedView> tensors) {
  try {
    const std::string file = Serialize(path.extension(), tensors);
    WriteFileAtomically(path, std::as_bytes(std::span(file)));
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  } catch (...) {
    RethrowWithContext(path.native());
  }
}

}  // namespace proa
