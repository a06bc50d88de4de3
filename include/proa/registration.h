#pragma once

#include <memory>

namespace proa {

/// Keeps something of the user's registered for the whole process, until its last copy is gone. The
/// newest registration wins. Engines that were made with it go on working afterwards.
class [[nodiscard]] Registration {
 public:
  Registration() = default;
  explicit Registration(std::shared_ptr<const void> entry) : entry_(std::move(entry)) {}

 private:
  std::shared_ptr<const void> entry_;
};

}  // namespace proa
