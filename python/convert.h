#pragma once

// Conversions between Python's values and proa's. All of them need the GIL.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "proa/attributes.h"
#include "proa/engine.h"

namespace proa::python {

namespace nb = nanobind;

/// CUDA's default stream, for DLPack and as a cudaStream_t.
inline constexpr intptr_t kDefaultStream = 1;

inline void* StreamOf(intptr_t handle) {
  return reinterpret_cast<void*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

/// A model's names need not be valid UTF-8. By default, as in file names, stray bytes become lone
/// surrogates, which turn back into the same bytes.
nb::str ToStr(const std::string& text, const char* on_error = "surrogateescape");

inline std::filesystem::path PathOf(const nb::bytes& encoded) {
  return std::string(encoded.c_str(), encoded.size());
}

/// Makes views of Python's arrays, and keeps those alive. The views may be read without the GIL.
class Loans {
 public:
  Loans() = default;
  /// These take arrays on a GPU too, which their owners make ready for a stream, as DLPack numbers
  /// it.
  explicit Loans(intptr_t stream) : stream_(stream) {}

  /// Of an array, a Ragged or a SciPy matrix. `name` is for errors.
  Argument ViewOf(nb::handle name, nb::handle value);
  /// Of a mapping's values.
  std::vector<NamedView> ViewsOf(nb::handle mapping);
  /// Of a mapping's arrays, to be written.
  std::vector<OutputBuffer> BuffersOf(nb::handle mapping);

 private:
  std::string_view NameOf(nb::handle name);
  /// A DLPack capsule if the value is on a GPU, and else the value.
  nb::object Exported(nb::handle name, nb::handle value) const;
  TensorView DenseView(nb::handle name, nb::handle value);
  template <class List>
  List ListView(nb::handle name, nb::handle value);

  std::optional<intptr_t> stream_;
  std::vector<nb::bytes> names_;
  std::vector<nb::ndarray<nb::ro>> arrays_;
};

Tensor CopyOf(nb::handle name, nb::handle value);
Tensors CopiesOf(nb::handle mapping);

/// A NumPy array that takes over the tensor's memory, or a Ragged of one, or a DeviceArray.
nb::object ToPython(const Tensor& tensor);
nb::dict ToDict(const Tensors& tensors);
/// A DLPack capsule of a tensor on a GPU, which keeps `owner` alive.
nb::object CapsuleOf(const Tensor& tensor, nb::handle owner);

/// Descriptions of tensors and operators.
DType ToDType(const std::string& name);
std::vector<Size> ToSizes(nb::handle shape);
Size ToSize(nb::handle size);
nb::object ToPython(const TensorInfo& info);
nb::list ToPython(const std::vector<TensorInfo>& infos);
Attributes ToAttributes(nb::handle mapping);
/// A list of one is that one item.
nb::object ToPython(const Attribute& attribute);

}  // namespace proa::python
