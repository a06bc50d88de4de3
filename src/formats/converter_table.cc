#include "formats/converter_table.h"

#include <algorithm>

namespace proa::core {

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
