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

int DeviceOf(const Array& array) {
  return array.device_type() == nb::device::cuda::value ||
                 array.device_type() == nb::device::cuda_managed::value
             ? array.device_id()
             : kHost;
}

bool IsReadableInPlace(const Array& array, bool may_be_on_gpu) {
  return (array.device_type() == nb::device::cpu::value ||
          (may_be_on_gpu && DeviceOf(array) != kHost)) &&
         FindType(array) != nullptr &&
         reinterpret_cast<uintptr_t>(array.data()) % array.itemsize() == 0;
}

Array Borrow(nb::handle name, nb::handle value, nb::handle exported) {
  Array array;
  if (!value.is_none() && nb::try_cast(exported, array) &&
      IsReadableInPlace(array, !exported.is(value)))
    return array;
  if (!exported.is(value))
    throw InputError(std::string(nb::repr(name).c_str()) +
                     " is misaligned, or has a dtype that proa does not support");
  // The rare cases are left to NumPy, which makes a readable copy or says why it cannot.
  return nb::cast<Array>(nb::module_::import_("proa._arrays").attr("native_copy")(name, value));
}

TensorView ViewOfArray(const Array& array) {
  const size_t rank = array.ndim();
  return TensorView(array.data(), FindType(array)->ours,
                    Shape(array.shape_ptr(), array.shape_ptr() + rank),
                    std::vector(array.stride_ptr(), array.stride_ptr() + rank))
      .OnDevice(DeviceOf(array));
}

nb::object ItemsOf(nb::handle mapping) {
  if (nb::hasattr(mapping, "items")) return mapping.attr("items")();
  throw InputError("expected a dict from names to arrays, not " + TypeName(mapping));
}

/// Looked up once, and never freed, since that would come after the interpreter's end.
nb::handle RaggedType() {
  static const nb::handle type =
      nb::object(nb::module_::import_("proa._ragged").attr("Ragged")).release();
  return type;
}

/// NumPy has no bfloat16. Every one of them is exactly a float32.
Tensor WidenBFloat16(const Tensor& narrow) {
  Tensor wide(DType::kFloat32, narrow.shape());
  std::ranges::transform(narrow.values<BFloat16>(), wide.values<float>().begin(),
                         [](BFloat16 x) { return std::bit_cast<float>(uint32_t{x.bits} << 16); });
  return wide;
}

template <class... Framework>
nb::object ArrayOf(const Tensor& tensor, nb::handle owner) {
  size_t shape[kMaxRank] = {};
  std::ranges::copy(tensor.shape(), shape);
  const auto type = std::ranges::find(kTypes, tensor.dtype(), &TypePair::ours)->theirs;
  const int kind = tensor.device() == kHost ? nb::device::cpu::value : nb::device::cuda::value;
  return nb::ndarray<Framework...>(const_cast<void*>(tensor.data()), tensor.shape().size(), shape,
                                   owner, nullptr, type, kind, std::max(tensor.device(), 0))
      .cast();
}

nb::object ToNumPy(const Tensor& tensor) {
  auto held =
      std::make_unique<Tensor>(tensor.dtype() == DType::kBFloat16 ? WidenBFloat16(tensor) : tensor);
  const nb::capsule owner(held.get(), [](void* t) noexcept { delete static_cast<Tensor*>(t); });
  return ArrayOf<nb::numpy>(*held.release(), owner);
}

}  // namespace

nb::str ToStr(const std::string& text, const char* on_error) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), on_error);
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

std::string_view Loans::NameOf(nb::handle name) {
  const nb::bytes& encoded = names_.emplace_back(EncodeName(name));
  return {encoded.c_str(), encoded.size()};
}

nb::object Loans::Exported(nb::handle name, nb::handle value) const {
  if (!stream_) return nb::borrow(value);
  return nb::module_::import_("proa._device").attr("exported")(name, value, *stream_);
}

TensorView Loans::DenseView(nb::handle name, nb::handle value) {
  const Array& array = arrays_.emplace_back(Borrow(name, value, Exported(name, value)));
  if (array.ndim() > kMaxRank) {
    throw InputError(std::string(nb::repr(name).c_str()) + " has rank " +
                     std::to_string(array.ndim()) + ", and the most is " +
                     std::to_string(kMaxRank));
  }
  return ViewOfArray(array);
}

template <class List>
List Loans::ListView(nb::handle name, nb::handle value) {
  const TensorView view = DenseView(name, value);
  return view.dtype() == DType::kInt32 ? List(view.values<int32_t>())
                                       : List(view.values<int64_t>());
}

Argument Loans::ViewOf(nb::handle name, nb::handle value) {
  if (nb::isinstance(value, RaggedType())) {
    std::vector<Offsets> lod;
    for (const nb::handle level : value.attr("_offsets"))
      lod.push_back(ListView<Offsets>(name, level));
    return DenseView(name, value.attr("_values")).WithLod(std::move(lod));
  }
  if (nb::ndarray_check(value) || !nb::hasattr(value, "tocsr")) return DenseView(name, value);
  const nb::tuple parts(nb::module_::import_("proa._arrays").attr("sparse_parts")(name, value));
  return SparseView{nb::cast<bool>(parts[0]) ? SparseFormat::kCsr : SparseFormat::kCsc,
                    nb::cast<int64_t>(parts[1]),
                    nb::cast<int64_t>(parts[2]),
                    ListView<Offsets>(name, parts[3]),
                    ListView<Indices>(name, parts[4]),
                    DenseView(name, parts[5]).values<float>().data()};
}

std::vector<NamedView> Loans::ViewsOf(nb::handle mapping) {
  std::vector<NamedView> views;
  for (const nb::handle item : ItemsOf(mapping)) {
    const nb::object key = item[0];
    views.push_back({NameOf(key), ViewOf(key, item[1])});
  }
  return views;
}

std::vector<OutputBuffer> Loans::BuffersOf(nb::handle mapping) {
  std::vector<OutputBuffer> buffers;
  for (const nb::handle item : ItemsOf(mapping)) {
    const std::string_view name = NameOf(item[0]);
    const nb::object value = item[1];
    const nb::object exported = Exported(item[0], value);
    nb::ndarray<nb::c_contig> array;
    if (!nb::try_cast(exported, array, /*convert=*/false) || !array.is_valid() ||
        !IsReadableInPlace(Array(array), !exported.is(value))) {
      throw InputError("the buffer of output '" + std::string(name) +
                       "' must be a writable, contiguous array");
    }
    const Array& kept = arrays_.emplace_back(array);
    buffers.push_back(OutputBuffer(name, array.data(), FindType(kept)->ours, array.size())
                          .OnDevice(DeviceOf(kept)));
  }
  return buffers;
}

Tensor CopyOf(nb::handle name, nb::handle value) {
  return Tensor(Loans().ViewOf(name, value).dense());
}

Tensors CopiesOf(nb::handle mapping) {
  Loans loans;
  std::vector<NamedTensor> copies;
  for (const auto& [name, view] : loans.ViewsOf(mapping))
    copies.push_back({std::string(name), Tensor(view.dense())});
  return Tensors(std::move(copies));
}

nb::object CapsuleOf(const Tensor& tensor, nb::handle owner) { return ArrayOf<>(tensor, owner); }

nb::object ToPython(const Tensor& tensor) {
  if (tensor.device() != kHost)
    return nb::module_::import_("proa._device").attr("DeviceArray")(tensor);
  if (tensor.lod().empty()) return ToNumPy(tensor);
  nb::list offsets;
  for (const std::vector<int64_t>& level : tensor.lod()) {
    offsets.append(ToNumPy(Tensor(TensorView(level.data(), {std::ssize(level)}))));
  }
  return RaggedType()(ToNumPy(tensor), offsets);
}

nb::dict ToDict(const Tensors& tensors) {
  nb::dict arrays;
  for (const auto& [name, tensor] : tensors) {
    // Paddle's files need not name their tensors.
    const nb::str key =
        ToStr(name.empty() && tensors.size() > 1 ? "arr_" + std::to_string(arrays.size()) : name);
    if (arrays.contains(key)) throw InputError("two tensors are named '" + name + "'");
    arrays[key] = ToPython(tensor);
  }
  return arrays;
}

}  // namespace proa::python
