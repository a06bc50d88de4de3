#include "support/tensors.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace proa::core::testing {
namespace {

::testing::AssertionResult SameType(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() == expected.dtype() && actual.shape() == expected.shape()) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << Format("got {}{}, expected {}{}", actual.dtype(), Listed(actual.shape()),
                   expected.dtype(), Listed(expected.shape()));
}

}  // namespace

Tensor Random::Floats(Shape shape, float low, float high) {
  Tensor tensor(DType::kFloat32, std::move(shape));
  std::uniform_real_distribution<float> distribution(low, high);
  for (float& element : tensor.values<float>()) element = distribution(engine_);
  return tensor;
}

::testing::AssertionResult Near(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (auto same = SameType(actual, expected); !same) return same;
  const std::vector<double> got = ElementsAs<double>(actual);
  const std::vector<double> wanted = ElementsAs<double>(expected);
  double scale = 1;
  for (const double element : wanted) {
    if (std::isfinite(element)) scale = std::max(scale, std::abs(element));
  }
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i])) ||
        std::abs(got[i] - wanted[i]) <= tolerance * scale) {
      continue;
    }
    return ::testing::AssertionFailure() << Format("element {} of {} is {}, expected {}", i,
                                                   Listed(actual.shape()), got[i], wanted[i]);
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult SameBits(const Tensor& actual, const Tensor& expected) {
  if (auto same = SameType(actual, expected); !same) return same;
  if (std::memcmp(actual.data(), expected.data(), actual.bytes()) == 0)
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "the bits differ: " << Near(actual, expected, 0).message();
}

Tensor AgainstGuardPage(const Tensor& tensor) {
  const size_t page = getpagesize();
  const size_t usable = (tensor.bytes() + page - 1) / page * page;
  auto* start = static_cast<std::byte*>(
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  Require<Error>(start != MAP_FAILED && mprotect(start + usable, page, PROT_NONE) == 0,
                 "cannot map a guard page");
  void* data = std::memcpy(start + usable - tensor.bytes(), tensor.data(), tensor.bytes());
  return {tensor.dtype(), tensor.shape(), {data, [=](void*) { munmap(start, usable + page); }}};
}

}  // namespace proa::core::testing
