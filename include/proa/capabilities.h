#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "proa/export.h"

namespace proa {

struct KernelInfo {
  /// One of proa's own operators, such as "Conv", or a user's, or Paddle's "search_grnn".
  std::string op;
  std::string name;
  std::string device = "cpu";
  /// As in Options, so "fp32" is float32.
  std::string precision = "fp32";
  /// Of images: "channels-last". Else "row-major".
  std::string layout = "row-major";
};

PROA_API std::string_view Version();

/// The sorted operator names that each format's reader accepts, by ModelInfo::format.
PROA_API std::map<std::string, std::vector<std::string>> SupportedOperators();

/// The instruction sets that both this build and this CPU have, the best first: some of
/// "avx512-vnni", "avx512", "avx2-vnni", "avx2" and "baseline", or of "neon-dot" and "neon".
PROA_API std::vector<std::string> InstructionSets();

}  // namespace proa
