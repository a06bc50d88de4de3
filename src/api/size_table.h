#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/value.h"
#include "proa/engine.h"

namespace proa::core {

/// Turns symbolic sizes into the text that users see, and their text back into sizes.
class SizeTable {
 public:
  /// Each learns the sizes that it shows.
  Size Show(const Dim& dim);
  TensorInfo Show(const TensorType& type);

  /// Null for text that was never shown.
  const Dim* Find(const std::string& text) const;
  /// Takes what was shown, and formulas of that with integers, + - * /, floor, min and max.
  /// Division rounds down. Throws ModelError for anything else.
  Dim Read(const Size& size) const;
  Dims Read(const std::vector<Size>& sizes) const;

 private:
  std::map<std::string, Dim, std::less<>> known_;
};

}  // namespace proa::core
