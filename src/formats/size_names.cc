#include "formats/size_names.h"

#include "base/check.h"

namespace proa::core {

std::string SizeNames::Unique(std::string_view wanted) {
  std::string name(wanted);
  for (int count = ++requests_[name]; count > 1; count = ++requests_[name]) {
    name = Format("{}_{}", name, count);
  }
  return name;
}

std::string SizeNames::ForAxis(size_t axis, size_t rank) {
  static constexpr std::string_view kImageAxes[] = {"batch", "channels", "height", "width"};
  if (rank == std::size(kImageAxes)) return Unique(kImageAxes[axis]);
  return Unique(axis == 0 && rank > 1 ? "batch" : Format("size{}", axis));
}

}  // namespace proa::core
