#include "formats/weights.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/memory.h"
#include "tensor/view.h"

namespace proa::core {
namespace {

static_assert(std::endian::native == std::endian::little);

// A smaller tensor costs little to copy, and has few whole pages to give back.
constexpr size_t kMinSharedBytes = 128 << 10;
// Every format puts at least this much before a tensor of that size, if only its tag and length.
constexpr size_t kHeaderBytes = 4;

/// Aligns the elements where they lie. Their pages are freed as soon as the tensor is, as it will
/// be once it is packed, so that a model's weights are not in memory twice.
std::shared_ptr<void> TakeInPlace(const Bytes& file, std::string_view stored, size_t misalignment) {
  void* data = const_cast<char*>(stored.data()) - misalignment;
  if (misalignment != 0) std::memmove(data, stored.data(), stored.size());
  return {data, [owner = file.data, size = stored.size()](void* own) { DiscardPages(own, size); }};
}

}  // namespace

size_t StoredSize(DType dtype, const Shape& shape) {
  try {
    return CheckedSize(dtype, shape) * SizeOf(dtype);
  } catch (const Error& error) {
    Fail("no tensor can have the shape {}: {}", Listed(shape), error.what());
  }
}

Tensor StoredTensor(const Bytes& file, std::string_view stored, DType dtype, Shape shape) {
  const size_t size = StoredSize(dtype, shape);
  Require(stored.size() == size, "{} {} takes {} bytes, but {} are stored", dtype, Listed(shape),
          size, stored.size());
  const size_t misalignment = reinterpret_cast<uintptr_t>(stored.data()) % SizeOf(dtype);
  if (size >= kMinSharedBytes && misalignment <= kHeaderBytes && dtype != DType::kBool) {
    return {dtype, std::move(shape), TakeInPlace(file, stored, misalignment)};
  }
  Tensor tensor(dtype, std::move(shape));
  if (dtype == DType::kBool) {
    // A bool that holds any byte but 0 or 1 is undefined behaviour.
    std::ranges::transform(stored, tensor.values<bool>().begin(), [](char c) { return c != 0; });
  } else if (size > 0) {
    std::memcpy(tensor.data(), stored.data(), size);
  }
  return tensor;
}

}  // namespace proa::core
