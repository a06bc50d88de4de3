#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <random>

#include "ops/builder.h"
#include "tensor/elements.h"

namespace proa::core::testing {

/// A seeded source of sizes and tensors.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  /// Both ends included.
  int64_t Int(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(engine_);
  }
  bool Flip() { return Int(0, 1) == 1; }
  template <class T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Int(0, std::ssize(choices) - 1)];
  }
  Tensor Floats(Shape shape, float low = -1, float high = 1);

 private:
  std::mt19937_64 engine_;
};

/// Whether the shapes are equal, and no element differs by more than `tolerance` times the largest
/// expected one, or 1. NaNs and infinities must match.
::testing::AssertionResult Near(const Tensor& actual, const Tensor& expected,
                                double tolerance = 1e-5);

::testing::AssertionResult SameBits(const Tensor& actual, const Tensor& expected);

/// A copy that ends where an unreadable page begins, so that a kernel's overrun is a crash.
Tensor AgainstGuardPage(const Tensor& tensor);

}  // namespace proa::core::testing
