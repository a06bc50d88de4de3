#include "proa/tensor_file.h"

#include <deque>
#include <istream>
#include <map>
#include <ostream>
#include <string>
#include <system_error>

#include "base/check.h"
#include "base/file.h"
#include "tensor/elements.h"
#include "tensor/npy.h"
#include "tensor/npz.h"
#include "tensor/pdtensors.h"

namespace proa {

using namespace core;

namespace {

std::string LevelName(std::string_view tensor, size_t level) {
  return Format("{}@lod{}", tensor, level);
}

std::string SerializeWithLevels(std::span<const NamedView> tensors) {
  std::vector<NamedView> arrays(tensors.begin(), tensors.end());
  std::deque<std::string> names;
  for (const auto& [name, view] : tensors) {
    for (size_t level = 0; level < view.dense().lod().size(); ++level) {
      const Offsets& offsets = view.dense().lod()[level];
      arrays.push_back(
          {names.emplace_back(LevelName(name, level)),
           TensorView(offsets.data(), offsets.dtype(), {static_cast<int64_t>(offsets.size())})});
    }
  }
  return SerializeNpz(arrays);
}

Tensors WithLevelsAttached(const Tensors& arrays) {
  std::map<std::string, Tensor> unused;
  for (const auto& [name, array] : arrays) unused.emplace(name, array);
  std::vector<NamedTensor> tensors;
  for (const auto& [name, array] : arrays) {
    Lod lod;
    while (const auto level = unused.extract(LevelName(name, lod.size()))) {
      Require<InputError>(IsInteger(level.mapped().dtype()) && level.mapped().shape().size() == 1,
                          "array '{}' must be a vector of integers", level.key());
      lod.push_back(ElementsAs<int64_t>(level.mapped()));
    }
    tensors.push_back({name, array.WithLod(std::move(lod))});
  }
  std::erase_if(tensors, [&](const NamedTensor& tensor) { return !unused.contains(tensor.name); });
  return Tensors(std::move(tensors));
}

std::string Serialize(std::string_view extension, std::span<const NamedView> tensors) {
  if (extension == ".pdtensors") return SerializePaddleTensors(tensors);
  if (extension == ".npz") return SerializeWithLevels(tensors);
  Require<InputError>(extension == ".npy", "the extension must be .npy, .npz or .pdtensors");
  Require<InputError>(tensors.size() == 1, "a .npy file holds one tensor, not {}; use .npz",
                      tensors.size());
  Require<InputError>(tensors[0].view.dense().lod().empty(),
                      "a .npy file cannot hold the LoD of '{}'; use .npz or .pdtensors",
                      tensors[0].name);
  return SerializeNpy(tensors[0].view.dense());
}

}  // namespace

Tensors ReadTensors(const std::filesystem::path& path) {
  try {
    const Bytes file = ReadFile(path);
    const std::string_view text = file.text();
    if (text.starts_with(kZipMagic)) return WithLevelsAttached(ParseNpz(text));
    if (text.starts_with(kNpyMagic)) return Tensors({{path.stem().native(), ParseNpy(text)}});
    // This format has no magic number, only a version of 0.
    Require<InputError>(text.starts_with(std::string(4, 0)) || ExtensionOf(path) == ".pdtensors",
                        "not a .npy, .npz or .pdtensors file");
    return ParsePaddleTensors(text);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  } catch (...) {
    RethrowWithContext(path.native());
  }
}

NamedTensor ReadTensor(std::istream& stream) {
  // A piece at a time, so that a damaged length cannot ask for more memory than the stream holds.
  constexpr size_t kPiece = 1 << 20;
  std::string bytes;
  return ParsePaddleTensor([&](size_t size) -> std::string_view {
    for (bytes.clear(); bytes.size() < size && stream;) {
      const size_t done = bytes.size();
      bytes.resize(done + std::min(size - done, kPiece));
      stream.read(bytes.data() + done, static_cast<std::streamsize>(bytes.size() - done));
      bytes.resize(done + stream.gcount());
    }
    return bytes;
  });
}

void WriteTensor(std::ostream& stream, const NamedView& tensor) {
  std::string bytes;
  AppendPaddleTensor(tensor, bytes);
  stream.write(bytes.data(), std::ssize(bytes));
  Require<InputError>(stream.good(), "the stream did not take tensor '{}'", tensor.name);
}

void WriteTensors(const std::filesystem::path& path, std::span<const NamedView> tensors) {
  try {
    const std::string file = Serialize(ExtensionOf(path), tensors);
    WriteFileAtomically(path, std::as_bytes(std::span(file)));
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  } catch (...) {
    RethrowWithContext(path.native());
  }
}

void WriteFile(const std::filesystem::path& path, std::span<const std::byte> bytes) try {
  core::WriteFileAtomically(path, bytes);
} catch (const std::system_error& error) {
  throw InputError(error.what());
} catch (const std::bad_alloc&) {
  RethrowWithContext(path.native());
}

}  // namespace proa
