#pragma once

#include <array>
#include <cstring>

#include "base/workers.h"
#include "tensor/view.h"

namespace proa::core {

/// The memory of a value that a loop carries. It has two halves, so that the next value can be
/// written while the current one is read. Each keeps its contents as it grows.
class Store {
 public:
  std::byte* Current(Workers& workers, size_t bytes = 0) {
    return workers.Reserve(halves_[current_], bytes);
  }
  std::byte* Spare(Workers& workers, size_t bytes) {
    return workers.Reserve(halves_[1 - current_], bytes);
  }

  /// Takes in the next value, without a copy if it already lies in either half. The current one is
  /// not overwritten, so carried values may trade places.
  void Receive(Workers& workers, const View& next) {
    const size_t bytes = next.bytes();
    if (bytes == 0 || next.data == Current(workers)) return;
    std::byte* spare = Spare(workers, bytes);
    if (spare != next.data) std::memcpy(spare, next.data, bytes);
    current_ = 1 - current_;
  }

  /// Makes a run's use of the halves independent of the runs before it.
  void Reset() { current_ = 0; }

  size_t MemoryBytes() const { return halves_[0].capacity() + halves_[1].capacity(); }

 private:
  std::array<Workspace, 2> halves_;
  size_t current_ = 0;
};

}  // namespace proa::core
