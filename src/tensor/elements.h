#pragma once

#include <cmath>
#include <limits>
#include <type_traits>
#include <vector>

#include "base/check.h"
#include "tensor/view.h"

namespace proa::core {

/// Calls `visit` with a value of the one of `T, Rest...` that `dtype` names. Throws
/// UnsupportedError if there is none.
template <class T, class... Rest>
decltype(auto) VisitAmong(DType dtype, const auto& visit) {
  if constexpr (sizeof...(Rest) > 0) {
    if (dtype != DTypeOf<T>()) return VisitAmong<Rest...>(dtype, visit);
  } else {
    Require<UnsupportedError>(dtype == DTypeOf<T>(), "{} is not supported here", dtype);
  }
  return visit(T{});
}

decltype(auto) VisitAnyType(DType dtype, const auto& visit) {
  return VisitAmong<float, double, Float16, BFloat16, int8_t, int16_t, int32_t, int64_t, uint8_t,
                    uint16_t, uint32_t, uint64_t, bool>(dtype, visit);
}

/// The types that arithmetic operators accept.
decltype(auto) VisitNumber(DType dtype, const auto& visit) {
  return VisitAmong<float, double, int32_t, int64_t>(dtype, visit);
}

/// Converts between row-major tensors of one size. Floats become integers by truncation and
/// saturation, with NaN as 0; integers wrap around.
void ConvertElements(const View& from, const View& to);

Tensor Converted(const Tensor& tensor, DType dtype);

/// Whether the integer type `dtype` can hold every element of an integer tensor.
bool AllFit(const View& integers, DType dtype);

template <class T>
Tensor TensorOf(const std::vector<T>& values, Shape shape) {
  return Tensor(TensorView(values.data(), std::move(shape)));
}

/// All the elements, converted to `T`.
template <class T>
std::vector<T> ElementsAs(const Tensor& tensor) {
  const Tensor converted = Converted(tensor, DTypeOf<T>());
  const std::span<const T> values = converted.values<T>();
  return {values.begin(), values.end()};
}

}  // namespace proa::core
