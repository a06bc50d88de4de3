#include "convert.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "proa/error.h"

namespace proa::python {
namespace {

using Array = nb::ndarray<nb::ro>;
using Code = nb::dlpack::dtype_code;

constexpr nb::dlpack::dtype DLPackType(Code code, uint8_t bits) {
  return {static_cast<uint8_t>(code), bits, 1};
}

struct TypePair {
  DType ours;
  nb::dlpack::dtype theirs;
};

constexpr TypePair kTypes[] = {
    {DType::kFloat32, DLPackType(Code::Float, 32)},
    {DType::kFloat64, DLPackType(Code::Float, 64)},
    {DType::kFloat16, DLPackType(Code::Float, 16)},
    {DType::kBFloat16, DLPackType(Code::Bfloat, 16)},
    {DType::kInt8, DLPackType(Code::Int, 8)},
    {DType::kInt16, DLPackType(Code::Int, 16)},
    {DType::kInt32, DLPackType(Code::Int, 32)},
    {DType::kInt64, DLPackType(Code::Int, 64)},
    {DType::kUInt8, DLPackType(Code::UInt, 8)},
    {DType::kUInt16, DLPackType(Code::UInt, 16)},
    {DType::kUInt32, DLPackType(Code::UInt, 32)},
    {DType::kUInt64, DLPackType(Code::UInt, 64)},
    {DType::kBool, DLPackType(Code::Bool, 8)},
};

const TypePair* FindType(const Array& array) {
  const auto* type = std::ranges::find(kTypes, array.dtype(), &TypePair::theirs);
  return type == std::end(kTypes) ? nullptr : type;
}

std::string TypeName(nb::handle value) { return nb::inst_name(value).c_str(); }

nb::bytes EncodeName(nb::handle name) {
  if (!nb::isinstance<nb::str>(name)) {
    throw InputError("a tensor's name must be a str, not " + TypeName(name));
  }
  PyObject* encoded = PyUnicode_AsEncodedString(name.ptr(), "utf-8", "surrogateescape");
  if (encoded == nullptr) {
    PyErr_Clear();
    throw InputError(std::string("the name ") + nb::repr(name).c_str() + " is not valid Unicode");
  }
  return nb::steal<nb::bytes>(encoded);
}

bool IsReadableInPlace(const Array& array) {
  return array.device_type() == nb::device::cpu::value && FindType(array) != nullptr &&
         reinterpret_cast<uintptr_t>(array.data()) % array.itemsize() == 0;
}

Array Borrow(nb::handle name, nb::handle value) {
  Array array;
  if (!value.is_none() && nb::try_cast(value, array) && IsReadableInPlace(array)) return array;
  // The rare cases are left to NumPy, which makes a readable copy or says why it cannot.
  return nb::cast<Array>(nb::module_::import_("proa._arrays").attr("native_copy")(name, value));
}

TensorView ViewOf(const Array& array) {
  const size_t rank = array.ndim();
  return {array.data(), FindType(array)->ours, Shape(array.shape_ptr(), array.shape_ptr() + rank),
          std::vector(array.stride_ptr(), array.stride_ptr() + rank)};
}

/// NumPy has no bfloat16. Every one of them is exactly a float32.
Tensor WidenBFloat16(const Tensor& narrow) {
  Tensor wide(DType::kFloat32, narrow.shape());
  std::ranges::transform(narrow.values<BFloat16>(), wide.values<float>().begin(),
                         [](BFloat16 x) { return std::bit_cast<float>(uint32_t{x.bits} << 16); });
  return wide;
}

nb::object ToNumPy(const Tensor& tensor) {
  auto held =
      std::make_unique<Tensor>(tensor.dtype() == DType::kBFloat16 ? WidenBFloat16(tensor) : tensor);
  const nb::capsule owner(held.get(), [](void* t) noexcept { delete static_cast<Tensor*>(t); });
  Tensor& owned = *held.release();

  size_t shape[kMaxRank] = {};
  std::ranges::copy(owned.shape(), shape);
  const auto type = std::ranges::find(kTypes, owned.dtype(), &TypePair::ours)->theirs;
  return nb::ndarray<nb::numpy>(owned.data(), owned.shape().size(), shape, owner, nullptr, type)
      .cast();
}

}  // namespace

nb::str ToStr(const std::string& text, const char* on_error) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), on_error);
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

BorrowedTensors::BorrowedTensors(nb::handle mapping) {
  if (!nb::hasattr(mapping, "items")) {
    throw InputError("expected a dict from names to arrays, not " + TypeName(mapping));
  }
  for (const nb::handle item : mapping.attr("items")()) {
    const nb::object key = item[0];
    const nb::bytes& encoded = names_.emplace_back(EncodeName(key));
    const std::string_view name(encoded.c_str(), encoded.size());
    const Array& array = arrays_.emplace_back(Borrow(key, item[1]));
    if (array.ndim() > kMaxRank) {
      throw InputError("'" + std::string(name) + "' has rank " + std::to_string(array.ndim()) +
                       ", and the most is " + std::to_string(kMaxRank));
    }
    views_.push_back({name, ViewOf(array)});
  }
}

nb::dict ToDict(const Tensors& tensors) {
  nb::dict arrays;
  for (const auto& [name, tensor] : tensors) arrays[ToStr(name)] = ToNumPy(tensor);
  return arrays;
}

}  // namespace proa::python
