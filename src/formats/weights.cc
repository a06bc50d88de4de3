#include "formats/weights.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "tensor/view.h"

namespace proa {
namespace {

static_assert(std::endian::native == std::endian::little);

// A shared tensor keeps the whole file in memory. Large ones are repacked and released at load,
// but small ones such as biases live as long as the engine, and cost little to copy.
constexpr size_t kMinSharedBytes = 128 << 10;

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
  const bool aligned = reinterpret_cast<uintptr_t>(stored.data()) % SizeOf(dtype) == 0;
  if (aligned && size >= kMinSharedBytes && dtype != DType::kBool) {
    return {dtype, std::move(shape), {file.data, const_cast<char*>(stored.data())}};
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

}  // namespace proa
