#pragma once

#include <cstdint>
#include <string_view>

namespace proa::core {

enum class Limit : uint8_t {
  kRunBytes,
  kTensorBytes,
  kUnzippedBytes,
  kNodes,
  kDepth,
  kFoldedElements,
};

int64_t ValueOf(Limit limit);

/// Throws a LimitError that says "`what` `amount` `unit`" and names the limit, if that is past it.
void RequireWithin(Limit limit, std::string_view what, uint64_t amount, std::string_view unit);

}  // namespace proa::core
