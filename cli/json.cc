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
  return {{"name", stage.name},           {"device", stage.device},
          {"kernel", stage.kernel},       {"operation", stage.operation},
          {"shape", ToJson(stage.shape)}, {"pipelined", stage.pipelined}};
}

Json ToJson(const Options& options) {
  return {{"threads", options.threads},
          {"precision", options.precision},
          {"device", options.device},
          {"instruction_set", options.instruction_set}};
}

std::string TextOf(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

void PrintJson(const Json& json) { std::puts(TextOf(json, 2).c_str()); }

}  // namespace proa::cli
