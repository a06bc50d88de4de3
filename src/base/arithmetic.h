#pragma once

#include <cstdint>

#include "base/check.h"

namespace proa::core {

inline int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  Require<LimitError>(!__builtin_add_overflow(a, b, &sum), "size {} + {} overflows", a, b);
  return sum;
}

inline int64_t CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  Require<LimitError>(!__builtin_mul_overflow(a, b, &product), "size {} * {} overflows", a, b);
  return product;
}

/// Rounds towards minus infinity. `b` must be positive.
constexpr int64_t FloorDiv(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

/// Rounds towards infinity. `b` must be positive.
constexpr int64_t CeilDiv(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }

constexpr int64_t RoundUp(int64_t a, int64_t multiple) { return CeilDiv(a, multiple) * multiple; }

}  // namespace proa::core
