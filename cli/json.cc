#include "json.h"

#include <cstdio>
#include <variant>

namespace proa::cli {

Json ToJson(std::span<const Size> shape) {
  Json sizes = Json::array();
  for (const Size& size : shape) {
    std::visit([&](const auto& value) { sizes.push_back(value); }, size);
  }
  return sizes;
}

Json ToJson(const StageInfo& stage) {
  return {{"name", stage.name},
          {"kernel", stage.kernel},
          {"operation", stage.operation},
          {"shape", ToJson(stage.shape)},
          {"pipelined", stage.pipelined}};
}

Json ToJson(const Options& options) {
  return {{"threads", options.threads},
          {"precision", options.precision},
          {"device", options.device},
          {"instruction_set", options.instruction_set}};
}

void PrintJson(const Json& json) {
  std::puts(json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace).c_str());
}

}  // namespace proa::cli
