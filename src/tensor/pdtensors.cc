#include "tensor/pdtensors.h"

#include <algorithm>

#include "tensor/ragged.h"
#include "tensor/view.h"

namespace proa::core {
namespace {

constexpr uint32_t kVersion = 0;

/// By their code, which is not the one that programs use.
constexpr DType kDTypes[] = {DType::kFloat32, DType::kInt64,   DType::kInt32,
                             DType::kUInt8,   DType::kInt8,    DType::kFloat16,
                             DType::kBool,    DType::kFloat64, DType::kBFloat16};

std::string_view Take(ByteSource source, uint64_t size, std::string_view what) {
  const std::string_view bytes = source(size);
  Require<InputError>(bytes.size() == size,
                      "the data is cut short: {} takes {} bytes, and {} remain", what, size,
                      bytes.size());
  return bytes;
}

template <class T>
T Take(ByteSource source, std::string_view what) {
  T value;
  std::ranges::copy(Take(source, sizeof(T), what), reinterpret_cast<char*>(&value));
  return value;
}

void TakeVersion(ByteSource source) {
  const auto version = Take<uint32_t>(source, "the version");
  Require<InputError>(version == kVersion, "the PaddleTensor version is {}, and proa reads {}",
                      version, kVersion);
}

Lod TakeLod(ByteSource source) {
  Lod lod;
  for (auto levels = Take<uint64_t>(source, "the number of levels"); levels > 0; --levels) {
    const auto size = Take<uint64_t>(source, "the size of a level");
    Require<InputError>(size % sizeof(int64_t) == 0, "a level of {} bytes holds no whole offsets",
                        size);
    const std::string_view bytes = Take(source, size, "a level");
    std::ranges::copy(bytes,
                      reinterpret_cast<char*>(lod.emplace_back(size / sizeof(int64_t)).data()));
  }
  return lod;
}

Tensor TakeElements(ByteSource source) {
  const auto rank = Take<uint64_t>(source, "the rank");
  Require<InputError>(rank <= kMaxRank, "rank {} is above the limit of {}", rank, kMaxRank);
  Shape shape(rank);
  for (int64_t& size : shape) size = Take<int32_t>(source, "a size");
  const auto code = Take<uint32_t>(source, "the dtype");
  Require<InputError>(code < std::size(kDTypes), "dtype {} is unknown", code);
  const DType dtype = kDTypes[code];
  const uint64_t needed = CheckedSize(dtype, shape) * SizeOf(dtype);
  const auto stored = Take<uint64_t>(source, "the size of the elements");
  Require<InputError>(stored == needed, "{} {} takes {} bytes, but {} are stored", dtype,
                      Listed(shape), needed, stored);
  const std::string_view bytes = Take(source, stored, "the elements");
  Tensor tensor(dtype, std::move(shape));
  if (dtype == DType::kBool) {
    std::ranges::transform(bytes, tensor.values<bool>().begin(), [](char c) { return c != 0; });
  } else {
    std::ranges::copy(bytes, static_cast<char*>(tensor.data()));
  }
  return tensor;
}

template <class T>
void Append(T value, std::string& to) {
  to.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

}  // namespace

NamedTensor ParsePaddleTensor(ByteSource source) {
  TakeVersion(source);
  std::string name(Take(source, Take<uint64_t>(source, "the size of a name"), "a name"));
  try {
    Lod lod = TakeLod(source);
    return {name, TakeElements(source).WithLod(std::move(lod))};
  } catch (...) {
    RethrowWithContext(Format("tensor '{}'", name));
  }
}

Tensors ParsePaddleTensors(std::string_view file) {
  const auto source = [&](size_t size) {
    const std::string_view taken = file.substr(0, size);
    file.remove_prefix(taken.size());
    return taken;
  };
  TakeVersion(source);
  std::vector<NamedTensor> tensors;
  for (auto count = Take<uint64_t>(source, "the number of tensors"); count > 0; --count) {
    tensors.push_back(ParsePaddleTensor(source));
  }
  Require<InputError>(file.empty(), "{} bytes are left over after its {} tensors", file.size(),
                      tensors.size());
  return Tensors(std::move(tensors));
}

void AppendPaddleTensor(const NamedView& tensor, std::string& to) {
  const TensorView& view = tensor.view.dense();
  const auto* dtype = std::ranges::find(kDTypes, view.dtype());
  Require<InputError>(dtype != std::end(kDTypes), "tensor '{}': a PaddleTensor cannot hold {}",
                      tensor.name, view.dtype());
  Append(kVersion, to);
  Append<uint64_t>(tensor.name.size(), to);
  to += tensor.name;
  Append<uint64_t>(view.lod().size(), to);
  for (const Offsets& level : view.lod()) {
    Append<uint64_t>(level.size() * sizeof(int64_t), to);
    for (size_t i = 0; i < level.size(); ++i) Append(level[i], to);
  }
  Append<uint64_t>(view.shape().size(), to);
  for (const int64_t size : view.shape()) {
    Require<InputError>(size <= INT32_MAX, "tensor '{}': a PaddleTensor cannot have a size of {}",
                        tensor.name, size);
    Append(static_cast<int32_t>(size), to);
  }
  Append(static_cast<int32_t>(dtype - kDTypes), to);
  const Tensor elements = Borrowed(view);
  Append<uint64_t>(elements.bytes(), to);
  to += std::string_view(static_cast<const char*>(elements.data()), elements.bytes());
}

std::string SerializePaddleTensors(std::span<const NamedView> tensors) {
  std::string file;
  Append(kVersion, file);
  Append<uint64_t>(tensors.size(), file);
  for (const NamedView& tensor : tensors) AppendPaddleTensor(tensor, file);
  return file;
}

}  // namespace proa::core
