#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "proa/export.h"

namespace proa {

struct KernelInfo {
  /// One of proa's own operators, such as "Conv".
  std::string op;
  std::string name;
  std::string device;
  std::string precision;
  std::string layout;
};

PROA_API std::string_view Version();

/// The sorted operator names that each format's reader accepts, by ModelInfo::format.
PROA_API std::map<std::string, std::vector<std::string>> SupportedOperators();

/// The tuned kernels. Any other operator runs on its portable implementation.
PROA_API std::vector<KernelInfo> Kernels();

/// The instruction sets that both this build and this CPU have, the best first: some of "avx512",
/// "avx2", "neon" and "baseline".
PROA_API std::vector<std::string> InstructionSets();

}  // namespace proa
