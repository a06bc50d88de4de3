#pragma once

#include <cstring>
#include <string_view>

#include "base/check.h"

namespace proa::core {

/// Reads little-endian numbers and runs of bytes in turn. Throws ModelError instead of passing the
/// end.
class Cursor {
 public:
  /// `doubt` is what else a shortage of bytes may mean.
  explicit Cursor(std::string_view bytes, std::string_view doubt = "damaged")
      : rest_(bytes), doubt_(doubt) {}

  size_t remaining() const { return rest_.size(); }

  std::string_view Take(size_t size) {
    Require(size <= rest_.size(),
            "the file is cut short, or is {}: {} bytes are needed, and {} are left", doubt_, size,
            rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <class T>
  T Take() {
    const std::string_view bytes = Take(sizeof(T));
    T value;
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

 private:
  std::string_view rest_;
  std::string_view doubt_;
};

}  // namespace proa::core
