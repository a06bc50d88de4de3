#include "formats/converter_table.h"

#include <algorithm>
#include <set>
#include "base/registry.h"
#include "formats/onnx/site.h"
#include "formats/paddle/site.h"

namespace proa::core {

template <class Site>
UserConverter<Site> ConverterTable<Site>::at(std::string_view type, bool built_in_only) const {
  for (UserConverter<Site>& converter : Registry<UserConverter<Site>>::All()) {
    if (!built_in_only && converter.type == type) return std::move(converter);
  }
  Require<UnsupportedError>(HasBuiltIn(type), "unsupported operator: {}", type);
  return {std::string(type), by_type_.at(type)->convert};
}

template <class Site>
std::vector<std::string> ConverterTable<Site>::Types() const {
  std::set<std::string> types;
  for (const auto& [type, converter] : by_type_) types.emplace(type);
  for (const auto& converter : Registry<UserConverter<Site>>::All()) types.insert(converter.type);
  return {types.begin(), types.end()};
}

template class ConverterTable<onnx::Site>;
template class ConverterTable<paddle::Site>;

void RequireSupported(const std::map<std::string, int64_t>& used,
                      const std::vector<std::string>& supported) {
  std::vector<std::string_view> missing;
  for (const auto& [type, count] : used) {
    if (!std::ranges::binary_search(supported, type)) missing.push_back(type);
  }
  if (missing.empty()) return;
  Fail<UnsupportedError>("unsupported operator{}: {}", missing.size() == 1 ? "" : "s",
                         Join(missing));
}

}  // namespace proa::core
