// The part of convert.h that describes tensors and operators.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "convert.h"
#include "proa/error.h"

namespace proa::python {
namespace {

nb::object Item(int64_t number) { return nb::int_(number); }
nb::object Item(double number) { return nb::float_(number); }
nb::object Item(const std::string& text) { return ToStr(text); }
nb::object Item(const Size& size) {
  return std::visit([](const auto& held) { return Item(held); }, size);
}

}  // namespace

DType ToDType(const std::string& name) {
  for (int i = 0; i <= static_cast<int>(DType::kBool); ++i) {
    if (NameOf(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  throw UnsupportedError("dtype " + name + " is not supported");
}

Size ToSize(nb::handle size) {
  if (nb::isinstance<nb::str>(size)) return nb::cast<std::string>(size);
  if (int64_t number = 0; nb::try_cast(size, number)) return number;
  throw ModelError(std::string("a size is an int or a name, not ") + nb::repr(size).c_str());
}

std::vector<Size> ToSizes(nb::handle shape) {
  if (nb::isinstance<nb::str>(shape) || !nb::isinstance<nb::iterable>(shape)) {
    throw ModelError(std::string("a shape is a tuple of sizes, not ") + nb::repr(shape).c_str());
  }
  std::vector<Size> sizes;
  for (const nb::handle size : shape) sizes.push_back(ToSize(size));
  return sizes;
}

nb::object ToPython(const TensorInfo& info) {
  nb::list shape;
  for (const Size& size : info.shape) shape.append(Item(size));
  return nb::module_::import_("proa._info")
      .attr("tensor_info")(ToStr(info.name), NameOf(info.dtype), nb::tuple(shape), info.lod_level,
                           info.sparse);
}

nb::list ToPython(const std::vector<TensorInfo>& infos) {
  nb::list described;
  for (const TensorInfo& info : infos) described.append(ToPython(info));
  return described;
}

Attributes ToAttributes(nb::handle mapping) {
  Attributes attributes;
  for (const nb::handle item :
       nb::module_::import_("proa._info").attr("attribute_lists")(mapping)) {
    Attribute::Content content;
    if (!nb::try_cast(item[1], content, /*convert=*/false)) {
      throw ModelError(std::string("attribute ") + nb::repr(item[0]).c_str() +
                       " must be numbers or text");
    }
    std::visit(
        [&](auto& list) { attributes.emplace(nb::cast<std::string>(item[0]), std::move(list)); },
        content);
  }
  return attributes;
}

nb::object ToPython(const Attribute& attribute) {
  nb::list items;
  std::visit(
      [&](const auto& list) {
        for (const auto& item : list) items.append(Item(item));
      },
      attribute.content());
  return items.size() == 1 ? nb::object(items[0]) : nb::object(items);
}

}  // namespace proa::python
