#pragma once

#include <string>
#include <vector>

#include "json.h"

namespace proa::cli {

/// Profiled runs end to end, in the JSON format that Perfetto and Chrome open.
class Trace {
 public:
  /// Those after the first hundred are dropped.
  void Add(const std::vector<StageProfile>& run);
  void Write(const std::string& path) const;

 private:
  void AddSlice(const std::string& name, std::span<const StageProfile> stages,
                Json details = Json::object());

  Json events_ = Json::array();
  int runs_ = 0;
  int64_t nanoseconds_ = 0;
};

}  // namespace proa::cli
