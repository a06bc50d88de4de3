#pragma once

#include <map>
#include <string>
#include <string_view>

namespace proa::core {

/// Gives each symbolic size of a model's inputs a name of its own, for messages and signatures.
class SizeNames {
 public:
  /// `wanted`, with a number after it if it is taken.
  std::string Unique(std::string_view wanted);
  /// For an axis that the model leaves unnamed: what such an axis usually is.
  std::string ForAxis(size_t axis, size_t rank);

 private:
  /// How often each name has been asked for.
  std::map<std::string, int> requests_;
};

}  // namespace proa::core
